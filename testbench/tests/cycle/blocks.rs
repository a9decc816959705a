//! The small shared blocks, each against the plain data structure that it stands for.

use crate::support::build;
use rand::Rng;
use rnic_cc::common::*;
use rnic_cc::hdl::{Part, U};
use rnic_cc::ports::Event;
use rnic_cc::{Directory, RowRef};
use rnic_cc_testbench::random::{pick, seeded};
use std::collections::VecDeque;

fn tick(block: &mut impl Part) {
    block.settle();
    block.edge();
}

fn event(qp: u64) -> Event {
    Event { valid: true, qp: qp.into() }
}

/// Pushes, pops and clears at random, from nearly empty to nearly full. An entry has to show
/// `$latency` clocks after its push or on the clock after the pop before it, whichever is later.
macro_rules! check_queue {
    ($queue:ident, $capacity:expr, $latency:expr, may_push: $may_push:expr, takes: $takes:expr) => {
        let rng = &mut seeded(1);
        let mut held = VecDeque::new();
        let (mut odds, mut most_held) = ([0.0; 2], 0);
        for clock in 0..20_000u64 {
            if clock % 100 == 0 {
                odds = [0; 2].map(|_| pick(rng, &[0.1, 0.5, 0.9, 1.0]));
            }
            let shown =
                held.front().filter(|(_, pushed)| clock - pushed >= $latency).map(|&(value, _)| value);
            assert_eq!($queue.not_empty.val().then(|| $queue.head.val()), shown, "clock {clock}");
            $queue.clear.next = clock == 0 || rng.random_ratio(1, 500);
            $queue.tail.next = U::<24>::wrapping(rng.random());
            $queue.push.next = rng.random_bool(odds[0]) && $may_push(held.len());
            $queue.pop.next = rng.random_bool(odds[1]);
            if $takes(&$queue, held.len()) && $queue.push.next {
                held.push_back(($queue.tail.next, clock));
            }
            most_held = most_held.max(held.len());
            if $queue.pop.next && shown.is_some() {
                held.pop_front();
            }
            if $queue.clear.next {
                held.clear();
            }
            tick(&mut $queue);
        }
        assert_eq!(most_held, $capacity);
    };
}

#[test]
fn fifo_keeps_order_at_one_entry_a_clock_up_to_its_size() {
    for address_bits in [1, 5] {
        let (mut fifo, size) = (Fifo::new(address_bits), 1 << address_bits);
        check_queue!(fifo, size, 3, may_push: |held| held < size, takes: |_, _| true);
    }
}

#[test]
fn small_fifo_counts_its_entries_and_loses_only_a_push_beyond_16() {
    let mut fifo = SmallFifo::new();
    let takes = |fifo: &SmallFifo<_>, held| {
        assert_eq!(fifo.level.val().index(), held);
        held < 16
    };
    check_queue!(fifo, 16, 1, may_push: |_| true, takes: takes);
}

#[test]
fn skid_is_ready_whenever_it_has_room() {
    let mut skid = Skid::new();
    let takes = |skid: &Skid<_>, held| {
        let cleared = skid.clear.val() || held == 0 && skid.clear.next;
        assert!(skid.ready.val() == (held < 2) || cleared);
        skid.ready.val()
    };
    check_queue!(skid, 2, 1, may_push: |_| true, takes: takes);
}

#[test]
fn forwarded_ram_shows_every_earlier_write_in_any_order_of_rows() {
    let mut ram = ForwardedRam::<U<32>>::new(build(4, 64));
    let rng = &mut seeded(2);
    let mut words = [U::default(); 4];
    let mut accesses = VecDeque::from([Event::default(); 3]);
    for clock in 0..5_000 {
        ram.access.next = Event { valid: rng.random_ratio(7, 8), qp: U::wrapping(rng.random()) };
        ram.changed.next = U::wrapping(rng.random());
        accesses.push_back(ram.access.next);
        if let Some(access) = accesses.pop_front().filter(|access| access.valid) {
            let word = std::mem::replace(&mut words[access.qp.index() % 4], ram.changed.next);
            assert_eq!(ram.current.val(), word, "clock {clock}");
        }
        tick(&mut ram);
        assert_eq!(ram.written.val(), ram.changed.next);
    }
}

#[test]
fn directory_tells_a_rows_owner_from_the_other_qps_of_the_row() {
    let mut directory = Directory::new(build(4, 64), 2);
    for owner in [0x80_0001, 0x06] {
        directory.assign_to.next = RowRef { valid: true, row: (owner & 3).into() };
        directory.new_owner.next = owner.into();
        tick(&mut directory);
    }
    directory.assign_to.next = RowRef { valid: false, row: 1.into() };
    let found = [0x80_0001, 0x01, 0x06, 0x02, 0, 0].map(|qp| {
        (directory.qp.next, directory.row.next) = (qp.into(), (qp & 3).into());
        tick(&mut directory);
        (directory.owner.val().valid, directory.owner.val().qp.get())
    });
    assert_eq!(found[2..], [(true, 0x80_0001), (false, 0x80_0001), (true, 0x06), (false, 0x06)]);
}

#[test]
fn sweep_names_every_row_after_a_reset_and_then_stops() {
    let mut sweep = Sweep::new(128);
    let mut rows = Vec::new();
    for clock in 0..300 {
        sweep.rst.next = clock == 0 || clock == 50;
        tick(&mut sweep);
        rows.extend(Some(sweep.row.val()).filter(|row| row.valid));
    }
    assert_eq!(rows, Vec::from_iter((0..50).chain(0..128).map(event)));
}

#[test]
fn delay_and_linger_take_their_number_of_clocks() {
    for clocks in [1, 2, 32] {
        let (mut delay, mut stretcher) = (Delay::new(clocks), PulseStretcher::new(clocks));
        for clock in 0..50 {
            (delay.early.next, stretcher.pulse.next) = (clock == 0, clock == 0 || clock == 1);
            tick(&mut delay);
            tick(&mut stretcher);
            assert_eq!((delay.late.val(), stretcher.high.val()), (clock + 1 == clocks, clock <= clocks));
        }
    }
}

#[test]
fn lookup_gives_listed_values_and_zero_for_other_keys() {
    let mut lookup = Lookup::new(&[(3, 30), (255, u32::MAX)]);
    for (key, value) in [(3, 30), (4, 0), (255, 0xFFFF_FFFF), (0, 0)] {
        lookup.key.next = key.into();
        tick(&mut lookup);
        assert_eq!(lookup.value.val(), value);
    }
}

#[test]
fn xor_matrix_equals_its_linear_function() {
    let function = |word: u64| (word ^ word.rotate_left(7) ^ word >> 32) as u32;
    let (mut matrix, rng) = (XorMatrix::new(&function), &mut seeded(3));
    for word in (0..200).map(|_| rng.random()) {
        matrix.operand.next = U::wrapping(word);
        matrix.settle();
        assert_eq!(matrix.result.val(), u64::from(function(word)));
    }
}
