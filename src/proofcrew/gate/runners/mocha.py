"""Mocha, through the events of its runner."""

from proofcrew.gate.runners.listed import read as read
from proofcrew.gate.runners.node import plant as plant
