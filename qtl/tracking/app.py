"""MLflow's server with `app.js` in its page: the plugin behind `mlflow ui --app-name qtl`."""

from pathlib import Path

from fastapi import FastAPI
from flask import request
from mlflow.server import app
from mlflow.server.fastapi_app import create_fastapi_app


def create_app() -> FastAPI:
    script = Path(__file__).with_suffix(".js").read_text()
    page = Path(app.static_folder or "", "index.html").read_text()

    @app.before_request
    def serve_page() -> str | None:
        if request.endpoint != "serve":
            return None
        return page.replace("</head>", f"<script>{script}</script></head>")

    return create_fastapi_app()  # type: ignore[no-any-return]
