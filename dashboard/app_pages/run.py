import streamlit as st

from dashboard import ui
from dashboard.sections import queue, run_list, run_views

workspace = ui.workspace()
listed = workspace.runs(reference=True, archived=True, whole=False)
shipped = [run for run in listed if run["origin"] == "reference"]
shipped.sort(key=lambda run: (run["setting"] != "speaker-kfold", run["corpus"], run["method"] != "svm"))
listed = [run for run in listed if run["origin"] != "reference"] + shipped
if not listed:
    st.info("There are no runs yet.")
    st.page_link("app_pages/launch.py", label="Launch a run", icon=":material/rocket_launch:")
    st.stop()

titles = {run["id"]: f"{ui.run_title(run)} · {run['setting']} · {run['id']}" for run in listed}
with st.container(horizontal=True, vertical_alignment="bottom"):
    heading = st.container()
    run = workspace.show(
        ui.linked_choice("Run", list(titles), "id", titles.__getitem__, 440, resets=("true", "heard"), pin=True)
    )
heading.title(ui.plain(ui.run_title(run)), anchor=False)

with st.container(horizontal=True, vertical_alignment="center"):
    colour = "green" if run["speaker_independent"] else "orange"
    labels = [run["origin"] + " run"] * (run["origin"] != "local") + ["archived"] * run["archived"] + run["tags"]
    protocol = f":{colour}-badge[{'Unseen speakers' if run['speaker_independent'] else 'Speaker-dependent'}]"
    details = [run["setting"].removesuffix(" · speaker-dependent"), f"seed {run['seed']}", *labels]
    st.markdown(f"{protocol} {ui.plain(' · '.join(details))}", width="stretch")
    if run["status"] == "done":
        st.page_link(
            "app_pages/predict.py", label="Make a model", icon=":material/mic:", query_params={"from": run["id"]}
        )
    with st.popover("Edit", icon=":material/edit:", type="tertiary", key=f"edit {run['id']}"):
        run_list.manage([run])

if run["status"] in ("queued", "running"):
    queue.show(recent=False, only=run["id"])
elif run["status"] != "done":
    queue.ended(run)
else:
    run_views.headline(run)
    ui.notes(run["notes"])
    VIEWS = {
        "Confusion": run_views.confusion,
        "Per class": run_views.per_class,
        "Speakers and folds": run_views.groups,
        "Confidence": run_views.confidence,
        "Confident errors": run_views.errors,
        "Selected features": run_views.features,
        "Spec": run_views.spec,
    }
    ui.tabs(VIEWS, run)
