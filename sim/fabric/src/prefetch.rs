//! In a large network nearly every hop would wait for memory, but the lanes of events tell what is needed next.

const LINE_BYTES: usize = 64;

#[inline(always)]
fn prefetch_lines<T>(value: Option<&T>, lines: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(value) = value {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        for line in 0..lines {
            let address = std::ptr::from_ref(value).cast::<i8>().wrapping_add(line * LINE_BYTES);
            // SAFETY: every x86-64 processor has SSE, and a prefetch has no effect on the program's state.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (value, lines);
}

/// Asks the processor to begin fetching the first cache line of `value`. It changes nothing.
#[inline(always)]
pub fn prefetch<T>(value: Option<&T>) {
    prefetch_lines(value, 1);
}

/// The same for all of its lines.
#[inline(always)]
pub fn prefetch_all<T>(value: Option<&T>) {
    prefetch_lines(value, size_of::<T>().div_ceil(LINE_BYTES));
}
