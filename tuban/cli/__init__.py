import typer
from tuban.cli import models
app = typer.Typer()
app.command()(models.train)
@app.callback()
def root(): pass
