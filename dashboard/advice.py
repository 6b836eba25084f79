"""A stored run with the trials of its remedies, which follow its verdict as a job of their own."""

from core.remedies.trials import Advice
from core.run import Run
from dashboard.store.workspace import Workspace


def advised(workspace: Workspace, run_id: str) -> Run:
    run, job = workspace.run(run_id), workspace.find_job("advice", {"run": run_id})
    if job is None or job.result is None:
        return run
    return Advice.model_validate_json(job.result["record"]).given_to(run)
