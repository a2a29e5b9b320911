"""What the agent that works on a task is told, and the commit message that its work gets."""

from proofcrew.flow.packs import Pack, bullets, describe_checks, numbered, pack
from proofcrew.flow.state import Run
from proofcrew.model.commit_style import in_style, type_for
from proofcrew.model.plans import Task
from proofcrew.model.results import Work
from proofcrew.model.text import clip, headline

_RULES = """\
You are in a worktree of your own. Leave your changes in the files; they are committed for you. Afterwards the
checks run on a clean copy, and the tests that exist now are run again in their present form against your code. So
editing, skipping or deleting a test, or changing what the checks run, will not make the work pass. If the task does
not fit what you find, or cannot be done honestly, answer with the status `blocked` and say why. That is a good
answer, and costs nothing. Otherwise answer `done`, with a summary of a few sentences for whoever builds on your
work, and a commit subject. Add a note only for something about this project that cost you time and would cost
others."""

_DEMANDS = {
    "fail_first": "Add a test that fails on the code as it was and passes on yours. The work is refused without one.",
    "strict": "Behaviour must not change: every existing test has to pass exactly as it is written.",
}


def task_pack(run: Run, task: Task, feedback: str, advice: str) -> Pack:
    terms = run.terms([task])
    constraints = [
        f"{label}: {', '.join(names)}"
        for label, names in (
            ("These tests are red, and are yours to fix", terms.must_pass),
            ("These tests may stay red", terms.known_failures),
            ("These expectations are meant to change", terms.may_change_tests),
        )
        if names
    ]
    constraints += [demand for name, demand in _DEMANDS.items() if getattr(run.recipe, name)]
    if run.spec.settings.pr.commit_style == "conventional":
        constraints.append("The commit subject is a conventional one: `type(scope): what`.")
    others = [other for other in run.plan.tasks if other.id != task.id] if run.plan else []
    sections = {
        **run.handoffs,
        "Other tasks, which are not yours": bullets(f"{other.id}: {headline(other.goal)}" for other in others[:30]),
        "The plan's context": run.plan.body if run.plan else "",
        "Already merged into your worktree": bullets(f"{n}: {clip(run.summaries[n], 600)}" for n in task.needs),
        "Recent commit subjects, for style": bullets(run.spec.subjects),
        "Acceptance criteria of the whole change": numbered(run.criteria or (run.plan.criteria if run.plan else [])),
        "Checks that must pass": describe_checks(terms.checks),
        "Constraints": bullets(constraints),
        "What happened to the last attempt, whose files you have": feedback,
    }
    goal = "Carry out the user's request." if task.goal == run.spec.request else task.goal
    return pack(run, "\n\n".join(filter(None, [goal, advice, _RULES])), sections)


def commit_message(run: Run, task: Task, work: Work) -> str:
    spec = run.spec
    trailers = {
        "Crew-Run": spec.id,
        "Crew-Task": task.id,
        "Crew-Tracking": spec.shipping.tracking,
        "Crew-Skipped": ", ".join(run.recipe.skips),
    }
    footer = "\n".join(f"{name}: {value}" for name, value in trailers.items() if value)
    subject = headline(work.subject) or headline(task.goal)
    subject = in_style(subject, spec.settings.pr.commit_style, type_for(run.recipe.name, task.role))
    parts = [subject, clip(work.summary.strip(), 2000), footer]
    return "\n\n".join(filter(None, parts))
