//! How far out of order packets arrive, after RFC 4737.

use std::collections::VecDeque;

/// Over all flows. Duplicates and packets that found no room are left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reordering {
    /// Those that arrived.
    pub packets: u64,
    /// Those that came after a higher one.
    pub reordered: u64,
    /// For each of those, the arrivals since the first that overtook it; added up.
    pub extents: u64,
    /// The most of those for one packet.
    pub max_extent: u64,
    /// The most packets that one NIC held at once.
    pub depth: u64,
    /// The widest window that one flow needed.
    pub span: u64,
    /// Packets that found no room.
    pub refused: u64,
}

/// One flow's arrivals.
#[derive(Clone, Debug, Default)]
pub struct Order {
    arrivals: u64,
    /// Each packet that was the highest so far, with its place among the arrivals.
    leaders: VecDeque<(u64, u64)>,
}

impl Order {
    /// A packet is reordered if a higher one came before it. Its extent is the arrivals since the first of those.
    /// All below `expected` have arrived.
    #[inline]
    pub fn arrive(&mut self, number: u64, expected: u64, totals: &mut Reordering) {
        self.arrivals += 1;
        totals.packets += 1;
        totals.span = totals.span.max(number + 1 - expected);
        while self.leaders.front().is_some_and(|&(leader, _)| leader < expected) {
            self.leaders.pop_front();
        }
        match self.leaders.get(self.leaders.partition_point(|&(leader, _)| leader < number)) {
            None => self.leaders.push_back((number, self.arrivals)),
            Some((_, place)) => {
                totals.reordered += 1;
                totals.extents += self.arrivals - place;
                totals.max_extent = totals.max_extent.max(self.arrivals - place);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figures(numbers: &[u64]) -> [u64; 4] {
        let (mut order, mut totals) = (Order::default(), Reordering::default());
        for (place, &number) in numbers.iter().enumerate() {
            let expected = (1..).find(|wanted| !numbers[..place].contains(wanted)).unwrap();
            order.arrive(number, expected, &mut totals);
        }
        [totals.reordered, totals.extents, totals.max_extent, totals.span]
    }

    #[test]
    fn a_late_packet_counts_back_to_the_first_that_overtook_it() {
        assert_eq!(figures(&[1, 2, 3, 4]), [0, 0, 0, 1]);
        assert_eq!(figures(&[1, 2, 3, 5, 6, 7, 8, 4, 9, 10]), [1, 4, 4, 5]);
        assert_eq!(figures(&[1, 2, 3, 4, 7, 5, 6, 8, 9, 10]), [2, 1 + 2, 2, 3]);
        assert_eq!(figures(&[1, 2, 3, 7, 8, 9, 10, 4, 5, 6, 11]), [3, 4 + 5 + 6, 6, 7]);
        assert_eq!(figures(&[2, 4, 3, 1]), [2, 1 + 3, 3, 4]);
    }
}
