use std::sync::{mpsc, Arc, Barrier, Condvar, Mutex, OnceLock, RwLock};
use std::{hint::black_box, thread, time::Duration, time::Instant};

static LEDGER: Mutex<u32> = Mutex::new(0);
static ROUTES: RwLock<u32> = RwLock::new(0);

fn nap(ms: u64) {
    thread::sleep(Duration::from_millis(ms))
}

// It unlocks by a tail call.
#[inline(never)]
fn close_books() {
    let _total = LEDGER.lock().unwrap_or_else(|error| error.into_inner());
    nap(30);
}

#[inline(never)]
fn audit_books() {
    let total = LEDGER.lock().unwrap();
    let start = Instant::now();
    while start.elapsed().as_millis() < 30 {}
    drop(total);
    black_box(());
}

#[inline(never)]
fn post_entry() {
    *LEDGER.lock().unwrap() += 1;
}

#[inline(never)]
fn rebuild_routes() {
    let mut routes = ROUTES.write().unwrap();
    nap(30);
    *routes += 1;
}

#[inline(never)]
fn export_routes() {
    let routes = ROUTES.read().unwrap();
    nap(30);
    black_box(*routes);
}

#[inline(never)]
fn use_routes() {
    black_box(*ROUTES.read().unwrap());
    nap(1);
    *ROUTES.write().unwrap() += 1;
}

fn compete(slow: fn(), quick: fn()) {
    let holder = thread::spawn(move || {
        for _ in 0..12 {
            black_box(slow)();
            nap(3)
        }
    });
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while !holder.is_finished() {
                    quick();
                    nap(2)
                }
            });
        }
    })
}

// Idle workers queue at the lock of the receiver.
fn pool() {
    let (jobs, queue) = mpsc::channel::<u32>();
    let queue = Arc::new(Mutex::new(queue));
    for _ in 0..4 {
        let queue = queue.clone();
        thread::spawn(move || loop {
            let job = queue.lock().unwrap().recv();
            black_box(job.is_ok());
        });
    }
    for job in 0..12 {
        nap(30);
        jobs.send(job).unwrap();
    }
    nap(450);
    std::mem::forget(jobs);
}

// Each condition variable counts through 2, and follows a word that looks like a locked RwLock.
fn idle() {
    #[repr(C)]
    struct Turn(Mutex<u32>, i32, Condvar);
    for neighbour in [0, -1] {
        let (turn, once) = (Turn(Mutex::new(0), neighbour, Condvar::new()), OnceLock::new());
        let barrier = Barrier::new(4);
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    once.get_or_init(|| nap(40));
                    drop(turn.2.wait_while(turn.0.lock().unwrap(), |round| *round < 4));
                    barrier.wait();
                });
            }
            for _ in 0..4 {
                nap(50);
                *turn.0.lock().unwrap() += 1;
                turn.2.notify_all();
            }
        });
    }
}

#[inline(never)]
fn transfer(from: &Mutex<u32>, to: &Mutex<u32>, both: &Barrier) {
    let _from = from.lock().unwrap();
    both.wait();
    *to.lock().unwrap() += 1;
}

fn deadlock() {
    let (other, both) = (Mutex::new(0), Barrier::new(2));
    thread::scope(|scope| {
        scope.spawn(|| transfer(&LEDGER, &other, &both));
        scope.spawn(|| transfer(&other, &LEDGER, &both));
    })
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "close_books" => compete(close_books, post_entry),
        "audit_books" => compete(audit_books, post_entry),
        "rebuild_routes" => compete(rebuild_routes, use_routes),
        "export_routes" => compete(export_routes, use_routes),
        "pool" => pool(),
        "idle" => idle(),
        _ => deadlock(),
    }
}
