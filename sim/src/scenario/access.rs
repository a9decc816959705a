//! Which of a sender's QPs each of its messages goes on.

use rnic_cc_fabric::random::Random;

/// The QP of each message, from 0 to `qps` − 1.
pub fn sequence(access: &str, qps: usize, messages: usize, random: &mut Random) -> Vec<usize> {
    match access {
        "rotating" => (0..messages).map(|message| message % qps).collect(),
        "uniform" => (0..messages).map(|_| random.below(qps)).collect(),
        _ => {
            // The QP of rank k has a share in proportion to 1/k. Ranks have nothing to do with QPNs.
            let mut ranked: Vec<_> = (0..qps).collect();
            random.shuffle(&mut ranked);
            let mut total = 0.0;
            let sums = (1..=qps).map(|rank| {
                total += 1.0 / rank as f64;
                total
            });
            let sums: Vec<_> = sums.collect();
            let shares = (0..messages).map(|_| random.share() * total);
            shares.map(|share| ranked[sums.partition_point(|&sum| sum < share)]).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rnic_cc_fabric::random::Purpose;

    #[test]
    fn zipf_gives_the_qps_shares_of_a_whole_a_half_and_a_third() {
        let sequence = sequence("zipf", 3, 110_000, &mut Random::new(1, Purpose::Traffic));
        let mut counts = [0, 1, 2].map(|qp| sequence.iter().filter(|&&own| own == qp).count());
        counts.sort();
        assert!(
            counts.iter().zip([20_000, 30_000, 60_000]).all(|(count, share)| count.abs_diff(share) < 600)
        );
    }
}
