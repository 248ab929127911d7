"""The Streamlit app. It only asks the engine: no SQL, no science."""
