//! Distributions of flow sizes.

use super::keys::TERABYTE;
use super::text::TextFile;
use anyhow::Result;

const COLUMNS: &str = "bytes cumulative_percent";

/// Points of a cumulative distribution, as bytes and percent, with straight lines between them.
pub struct Sizes(Vec<(f64, f64)>);

impl Sizes {
    /// The web-search cluster of Alizadeh et al. (DCTCP, SIGCOMM 2010), at the points that Li et al.
    /// (HPCC, SIGCOMM 2019) use.
    pub fn web_search() -> Self {
        let kilobytes = [0, 10, 20, 30, 50, 80, 200, 1_000, 2_000, 5_000, 10_000, 30_000];
        let percent = [0, 15, 20, 30, 40, 53, 60, 70, 80, 90, 97, 100];
        Self(kilobytes.map(|size| f64::from(size) * 1e3).into_iter().zip(percent.map(f64::from)).collect())
    }

    /// The second column ends at 100 or at 1. A size of 1 is `unit_bytes`, or else a byte.
    pub fn read(file: &TextFile, unit_bytes: Option<u64>) -> Result<Self> {
        let mut points: Vec<(f64, f64)> = Vec::new();
        let mut last = None;
        let header = file.rows().next().and_then(|first| file.header(&first, named_columns));
        for line in file.rows() {
            let [size, percent] = match line.fields[..] {
                _ if let Some(((places, count), header)) = &header => {
                    let cells = Some(line.cells()).filter(|cells| cells.len() == *count);
                    let cells = cells.ok_or_else(|| line.mismatch(&header.fields.join(" ")))?;
                    places.map(|place| cells[place])
                }
                // The form of ns-2, in which pFabric's distributions count packets and others bytes.
                [size, _, share] if unit_bytes.is_some() => [size, share],
                [_, _, _] => {
                    return Err(line.error(
                        "with three columns, the sizes could be packets or bytes; \
                         add --set traffic.cdf_unit=1460B or --set traffic.cdf_unit=1B",
                    ));
                }
                _ => line.columns(COLUMNS)?,
            };
            let unit_bytes = unit_bytes.unwrap_or(1);
            let bytes = line.decimal("the size", size, (TERABYTE / unit_bytes) as f64)? * unit_bytes as f64;
            let percent = line.decimal("the percentage", percent.trim_end_matches('%'), 100.0)?;
            match points.last() {
                None => points.push((bytes, 0.0)),
                Some(&before) if bytes < before.0 || percent < before.1 => {
                    return Err(line.error("a size or a percentage is less than on the line before"));
                }
                Some(_) => {}
            }
            points.push((bytes, percent));
            last = Some((line, percent));
        }
        match last {
            None => Err(file.empty(COLUMNS)),
            // Rounded, so that shares give the very points that their percentages do.
            Some((_, 1.0)) => Ok(Self(
                points.iter().map(|&(bytes, share)| (bytes, (share * 1e14).round() / 1e12)).collect(),
            )),
            Some((line, percent)) if percent < 100.0 => {
                Err(line.error(format_args!("the distribution ends at {percent}, not at 100 or at 1")))
            }
            Some(_) => Ok(Self(points)),
        }
    }

    pub fn mean_bytes(&self) -> f64 {
        let parts = self.0.windows(2).map(|pair| (pair[0].0 + pair[1].0) / 2.0 * (pair[1].1 - pair[0].1));
        (parts.sum::<f64>() / 100.0).max(1.0)
    }

    /// The size that this share of all flows is below. The share is less than 1.
    pub fn at(&self, share: f64) -> u64 {
        let percent = share * 100.0;
        let above = self.0.partition_point(|point| point.1 <= percent).min(self.0.len() - 1);
        let (low, high) = (self.0[above - 1], self.0[above]);
        ((low.0 + (high.0 - low.0) * (percent - low.1) / (high.1 - low.1)) as u64).max(1)
    }
}

/// The places of the size and of the share in a header row, and how many columns it has.
fn named_columns(names: &[&str]) -> Option<([usize; 2], usize)> {
    let place = |words: &[&str]| names.iter().position(|name| words.iter().any(|word| name.contains(word)));
    let (size, share) = (place(&["size", "bytes"])?, place(&["cdf", "cumulative"]).or(place(&["percent"]))?);
    (size != share && names.len() <= 4).then_some(([size, share], names.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_lie_on_the_lines_between_the_points() {
        let file = TextFile { name: "test".into(), text: "100 20\n300 60\n500 60\n1500 100".into() };
        let sizes = Sizes::read(&file, None).unwrap();
        assert_eq!([0.0, 0.19, 0.5, 0.6, 0.8].map(|share| sizes.at(share)), [100, 100, 250, 500, 1_000]);
        assert_eq!(sizes.mean_bytes(), 0.2 * 100.0 + 0.4 * 200.0 + 0.4 * 1_000.0);
    }
}
