"""The scripted agent, a `command` backend: `python -m proofcrew.demo.agent SECONDS_PER_LINE`."""

import json
import os
import sys
import time
from pathlib import Path

from proofcrew.demo.script import load, write

if __name__ == "__main__":
    turns = load().turns
    turn = turns.get(f"{os.environ['CREW_TASK']}-{os.environ['CREW_ATTEMPT']}") or turns[os.environ["CREW_ROLE"]]
    for line in turn.says:
        print(line, file=sys.stderr, flush=True)
        time.sleep(float(sys.argv[1]))
    write(Path(), turn.files)
    print(turn.reply if isinstance(turn.reply, str) else json.dumps(turn.reply))
