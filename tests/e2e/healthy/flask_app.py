"""Serves pages with Flask. With an argument, it keeps something of each request for ever."""
import sys
from pathlib import Path

from flask import Flask, request  # type: ignore

app = Flask(__name__)
audit_log = []


def remember_request():
    audit_log.append((request.full_path, bytes(5000)))


@app.route("/<path:name>")
def page(name):
    if sys.argv[1:]:
        remember_request()
    return {"name": name, "query": request.args, "lines": list(range(100))}


app.run(f"unix://{Path('socket').absolute()}")
