"""Navigation."""

import sys
from pathlib import Path

import streamlit as st

# So that `streamlit run` works in a checkout that isn't installed.
if (root := str(Path(__file__).resolve().parents[1])) not in sys.path:
    sys.path.insert(0, root)

from dashboard.ui import explained

PAGES = {
    "compare": "leaderboard",
    "launch": "rocket_launch",
    "run": "analytics",
    "explore": "scatter_plot",
    "papers": "menu_book",
    "predict": "mic",
    "corpora": "library_music",
}

st.set_page_config(layout="wide")
pages = [
    st.Page(f"app_pages/{name}.py", title=name.capitalize(), icon=f":material/{icon}:", default=name == "compare")
    for name, icon in PAGES.items()
]
page = st.navigation(pages, position="top")
# A Material icon as the favicon would be fetched from Google.
st.set_page_config(page_title=f"{page.title} · SER workbench", page_icon="🎙️")
with explained():
    page.run()
