from tuban.cli import app

app(prog_name="tuban")
