import shutil
import sys

from streamlit.testing.v1 import AppTest

from agent.chats import queue_turn, start_turn
from db import jobs
from pages import analysis
from tuban.web.endpoint import served
from tuban.worker import run_job


def test_the_map_follows_an_answer_that_comes_while_the_page_is_drawn(analysed_home, home, monkeypatch, request):
    monkeypatch.setenv("TUBAN_HOME", str(shutil.copytree(analysed_home, home, dirs_exist_ok=True)))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # Streamlit puts its script there
    served.cache_clear()
    request.addfinalizer(served.cache_clear)
    queue_turn(served(), start_turn(served(), "How many patches are there?"))
    drawn_from = []

    def slow_map(turns):
        drawn_from.append(turns[-1].status)
        if job := jobs.take(served(), ["ask"]):
            run_job(served(), job)

    monkeypatch.setattr(analysis, "_map", slow_map)
    page = AppTest.from_string("from pages import analysis; analysis.page()", default_timeout=60)
    page.session_state["pages"] = {}
    assert not page.run().exception and drawn_from == ["running", "done"]
