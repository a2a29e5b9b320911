"""The engine for many machines. The user's journal lends a run to workers, and gets it back when it ends or waits.

Run logic is not workflow code. A *conductor*, which is an activity, replays it by key exactly as the local engine
does, so no release can make a history unreadable. Each step that it asks for is a small workflow of its own.
Everything that is written to a journal goes through the loan's *ledger*, from which any other journal can catch up.
"""
