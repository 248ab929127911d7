"""Adding, relinking and removing corpora."""

import tempfile
from pathlib import Path

import streamlit as st

from dashboard import ui
from ser_engine.corpora.archives import DOWNLOADS
from ser_engine.corpora.corpus import Corpus
from ser_engine.corpora.sources import LAYOUT_NAMES
from ser_engine.errors import CorpusError


def _path(typed: str) -> str:
    """File managers copy a path with quotation marks round it."""
    return typed.strip().strip("\"'")


def _open(name: str) -> None:
    st.query_params["corpus"] = name
    st.session_state["just added"] = name
    st.rerun()


def add() -> None:
    own, official = st.columns([2, 1], gap="large")
    with own, st.form("add corpus", border=False):
        with st.container(horizontal=True):
            name = st.text_input("Name", placeholder="my-corpus", width=200).strip()
            path = _path(st.text_input("Folder, manifest or zip on this machine", placeholder="~/data/recordings.csv"))
        upload = st.file_uploader("Or upload a zip", type="zip")
        with st.expander("If it isn't recognised"):
            layout = st.selectbox("Layout", LAYOUT_NAMES, None, placeholder="Recognise it")
            pattern = st.text_input("Pattern in the files' paths", placeholder=r"(?P<speaker>\w+)_(?P<label>[a-z]+)_")
            folder = _path(st.text_input("Folder that the manifest's paths start from"))
        if st.form_submit_button("Add corpus", type="primary"):
            with ui.explained(), ui.working() as workspace, tempfile.TemporaryDirectory() as scratch:
                if bool(path) == bool(upload) or not name:
                    raise CorpusError("Give the corpus a name, and either a path or a zip.")
                if upload:
                    path = str(Path(scratch, "upload.zip"))
                    Path(path).write_bytes(upload.getbuffer())
                workspace.add_corpus(name, path, layout, pattern or None, folder or None)
                _open(name)
    with official:
        for name, source in DOWNLOADS.items():
            if st.button(f"Download {name}", icon=":material/download:"):
                with ui.explained(), ui.working() as workspace:
                    workspace.download_corpus(name)
                    _open(name)
            st.caption(ui.plain(source.credit))


def manage(corpus: Corpus) -> None:
    if corpus.source is None:
        st.info("The built-in corpus can't be moved or removed.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        path = _path(st.text_input("If it has moved, its new place", placeholder=corpus.source.path))
        folder = (
            _path(st.text_input("Its audio folder", placeholder=corpus.source.audio)) if corpus.source.audio else None
        )
        relink = st.button("Relink")
    if relink and path:
        with ui.working() as workspace:
            workspace.relink_corpus(corpus.name, path, folder)
            _open(corpus.name)
    # Keyed by the corpus, so that a second click can never fall on the one that is shown next.
    with st.popover("Remove", icon=":material/delete:", key=f"remove {corpus.name}"):
        unpacked = (
            "The audio that was unpacked into the workspace is deleted."
            if corpus.source.unpacked
            else "Your files stay too."
        )
        st.markdown(f"Its runs stay. {unpacked}")
        if st.button(f"Remove {ui.plain(corpus.name)}", type="primary", key=f"confirm {corpus.name}"):
            ui.workspace().remove_corpus(corpus.name)
            st.query_params.pop("corpus", None)
            st.rerun()
