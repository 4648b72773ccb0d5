"""Fills the current folder with the inputs of the healthy jobs, the same each time."""
import itertools
import json
import random
import subprocess
from pathlib import Path

RANDOM = random.Random(1)
WORDS = ["".join(RANDOM.choices("etaoinshrdlucmfwyp", k=RANDOM.randint(2, 10)))
         for _ in range(40000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def prose(lines):
    words = RANDOM.choices(WORDS, cum_weights=WEIGHTS, k=10 * lines)
    return [" ".join(words[at:at + 10]) + "\n" for at in range(0, len(words), 10)]


def write_texts():
    lines = prose(200000)
    Path("large.txt").write_text("".join(lines))
    Path("small.txt").write_text("".join(lines[:30000]))
    Path("edited.txt").write_text("".join(
        line.upper() if number % 97 == 0 else line for number, line in enumerate(lines)))
    orders = [{"id": number, "user": RANDOM.choice(WORDS[:2000]),
               "cents": RANDOM.randrange(10**5), "note": lines[number].strip()}
              for number in range(60000)]
    Path("orders.json").write_text(json.dumps(orders))
    Path("orders.csv").write_text("".join(
        ",".join(map(str, order.values())) + "\n" for order in orders))


def write_sources():
    Path("module.c").write_text("#include <stdio.h>\n#include <string.h>\n" + "".join(
        f"int f{n}(const char *s, int k) {{ int t = {n}; for (int i = 0; i < k; i++) "
        f"t += strlen(s + i) * {n % 7} ^ t >> 3; return printf(\"%d\", t); }}\n"
        for n in range(300)) + "int main(void) { return 0; }\n")
    Path("Many.java").write_text("import java.util.*;\nclass Many {\n" + "".join(
        f"int f{n}(List<String> s) {{ return s.stream().mapToInt(w -> w.length() + {n}).sum(); }}\n"
        for n in range(100)) + "}\n")
    Path("many.rs").write_text("".join(
        f"pub fn f{n}(s: &[u32]) -> Vec<u32> {{ s.iter().map(|x| x ^ {n}).collect() }}\n"
        for n in range(30)))
    Path("words.cc").write_text("""#include <iostream>
#include <map>
#include <vector>
#include <algorithm>
int main() {
    std::map<std::string, int> counts;
    for (std::string word; std::cin >> word;) counts[word]++;
    std::vector<std::pair<std::string, int>> all(counts.begin(), counts.end());
    std::sort(all.begin(), all.end(), [](auto &a, auto &b) { return a.second > b.second; });
    for (auto &entry : all) std::cout << entry.first << '\\n';
}
""")


def write_repository():
    """1,500 files, and 300 commits that each add to ten of them."""
    files = {f"part{number % 40}/file{number}.txt": "".join(prose(30)) for number in range(1500)}
    stream = []
    for number in range(300):
        stream.append(f"commit refs/heads/main\ncommitter A <a@example.org> {10**9 + number} +0000"
                      "\ndata 6\nchange\n")
        for path in RANDOM.sample(list(files), 10) if number else files:
            files[path] += prose(1)[0]
            stream.append(f"M 644 inline {path}\ndata {len(files[path])}\n{files[path]}\n")
    subprocess.run("git init -q -b main repo && cd repo && git fast-import --quiet && "
                   "git reset -q --hard && mkdir ../tree && cp -r part* ../tree",
                   shell=True, check=True, text=True, input="".join(stream))


Path("picture.ppm").write_bytes(b"P6 2000 1500 255\n" + bytes(range(250)) * 36000)
write_texts()
write_sources()
write_repository()
subprocess.run("gzip -1k large.txt && tar cf tree.tar tree",
               shell=True, check=True)
