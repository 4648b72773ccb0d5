#!/bin/bash
# about: Memory, I/O and processor time are charged to a script's own lines, in a stripped Python.
. "${0%/*}/../case.sh"
cat >shop.py <<'PY'
import json, time
def load_images():
    return [bytearray(1 << 20) for _ in range(80)]
def save_orders():
    with open("orders.json", "w") as file:
        json.dump(list(range(300000)), file)
class Report:
    def find_pairs(self):
        end = time.thread_time() + 1
        while time.thread_time() < end:
            for a in range(100000):
                a *= a
images = load_images()
save_orders()
Report().find_pairs()
PY
trace --cpu -- /usr/bin/python3 shop.py
expect "$(report '.top.peak[0] | .function, .file, .line')" 'load_images* shop.py 3'
expect "$(report '.top.cpu[0] | .function, .file')" '*find_pairs shop.py'
expect "$(sql "select distinct extract_arg(arg_set_id, 'debug.caller') from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '*orders.json' limit 1")" 'save_orders (shop.py:6)'
