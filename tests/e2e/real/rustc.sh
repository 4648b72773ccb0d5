#!/bin/bash
# A large threaded compiler that runs a linker, then a panic unwound in a thread.
# needs: rustc
set -eo pipefail
cat >m.rs <<'END'
fn main() {
    let r = std::thread::spawn(|| { let _v = vec![0u8; 99999]; panic!("x") }).join();
    println!("{}", r.is_err());
}
END
rustc -O m.rs
./m 2>/dev/null
