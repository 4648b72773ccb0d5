"""Decodes a trace's tracks, stacks and flame graphs with protoc."""
import codecs
import collections
import subprocess
import zlib
from pathlib import Path

from harness.needs import need_commands

STATE_CLEARED = 1
Frame = collections.namedtuple("Frame", "function file line")
Decoded = collections.namedtuple("Decoded", "stacks graphs")


def parse(lines):
    """Turns protoc's text into a dictionary with a list of values for each field."""
    message = collections.defaultdict(list)
    for line in lines:
        name, _, value = line.strip().partition(" ")
        if name == "}":
            break
        if value == "{":
            value = parse(lines)
        elif value.startswith('"'):
            value = codecs.escape_decode(value[1:-1])[0]
        else:
            value = int(value, 0)
        message[name.rstrip(":")].append(value)
    return message


def packets(data):
    text = subprocess.check_output(
        ["protoc", "--decode=Trace", "stacks.proto"], input=data, cwd=Path(__file__).parent)
    for packet in parse(iter(text.decode().splitlines()))["packet"]:
        if packet["compressed"]:
            yield from packets(zlib.decompress(packet["compressed"][0]))
        else:
            yield packet


class Sequence:
    def __init__(self):
        self.interned, self.source = {}, None

    def absorb(self, packet):
        for interned in packet["interned"]:
            self.interned.update({(kind, entry["iid"][0]): entry
                                  for kind, entries in interned.items() if not kind.isdigit()
                                  for entry in entries})
        for defaults in packet["defaults"]:
            for samples in defaults["samples"]:
                self.source = samples["source"][0].decode()

    def text(self, kind, iids):
        return self.interned[kind, iids[0]]["text"][0].decode() if iids else ""

    def stack(self, message):
        callstack = self.interned["callstack", message["callstack"][0]]
        frames = [self.interned["frame", iid] for iid in callstack["frames"]]
        return tuple(Frame(self.text("function", frame["function"]),
                           self.text("source_path", frame["source_path"]), sum(frame["line"]))
                     for frame in frames)


def tracks(trace):
    need_commands("protoc")
    return [track for packet in packets(trace.read_bytes()) for track in packet["track"]]


def decode(trace):
    """Gives the stacks of each event name, and each flame graph's weights by stack.

    Stacks are outermost first."""
    need_commands("protoc")
    decoded = Decoded(collections.defaultdict(list), collections.defaultdict(collections.Counter))
    sequences = collections.defaultdict(Sequence)
    for packet in packets(trace.read_bytes()):
        number = sum(packet["sequence"])
        if sum(packet["flags"]) & STATE_CLEARED:
            sequences.pop(number, None)
        sequence = sequences[number]
        sequence.absorb(packet)
        for event in packet["event"]:
            if event["callstack"]:
                name = sequence.text("event_name", event["name"])
                decoded.stacks[name].append(sequence.stack(event))
        for sample in packet["sample"]:
            decoded.graphs[sequence.source][sequence.stack(sample)] += sample["weight"][0]
    return decoded
