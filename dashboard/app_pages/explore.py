import streamlit as st

from dashboard import ui
from dashboard.sections import acoustics_view, feature_maps

st.title("Explore", anchor=False)
ui.tabs({"Feature spaces": feature_maps.show, "Acoustics": acoustics_view.show})
