"""How long each chapter takes in a fresh kernel. Run it on an idle machine."""

import nbformat
from nbclient import NotebookClient

from benchmarks.common import ROOT, seconds, write_table

if __name__ == "__main__":
    clients = {p.stem: NotebookClient(nbformat.read(p, 4)) for p in ROOT.glob("notebooks/*.ipynb")}
    times = ((name, seconds(clients[name].execute)) for name in sorted(clients))
    write_table("chapters", ({"chapter": name, "time (s)": round(time)} for name, time in times))
