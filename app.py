"""The app's entry point: `streamlit run app.py`."""

import streamlit as st
from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket

from inspector.ui.warm_up import warm_up
from inspector.web import asset


def main() -> None:
    from inspector.ui.shell import PAGES  # by now, warm_up has imported it

    st.set_page_config(page_title="Tokenizer Inspector", page_icon="🔍", layout="wide")
    pages = [st.Page(f"pages/{name}.py", title=name.title(), default=name == "compare") for name in PAGES]
    st.html(f"<style>{asset('app/frame.css')}</style>")
    st.navigation(pages, position="top").run()


async def live(socket: WebSocket) -> None:
    from inspector.ui.route import serve  # likewise

    await serve(socket)


warm_up()
base = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
# With a plain script, a deep link into a fresh server would skip this file for the one in pages/.
app = st.App(main, routes=[WebSocketRoute(f"{base}/live", live)])
