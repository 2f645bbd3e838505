//! Which instructions kernels may use.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// An instruction set. Other architectures than x86-64 have only the baseline, which on Arm includes NEON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// What every CPU of the target has.
    Baseline,
    /// AVX2, FMA, BMI and POPCNT.
    Avx2,
    /// The above, with AVX-512 F, BW, DQ and VL.
    Avx512,
}

const LEVELS: [Level; 3] = [Level::Baseline, Level::Avx2, Level::Avx512];

/// An index into `LEVELS`, never above what the CPU supports; out of range until first use.
static CURRENT: AtomicU8 = AtomicU8::new(u8::MAX);

fn supported() -> Level {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt),+) => { $(is_x86_feature_detected!($feature))&&+ };
        }
        if has!("avx2", "fma", "bmi1", "bmi2", "lzcnt", "popcnt") {
            return if has!("avx512f", "avx512bw", "avx512dq", "avx512vl") { Level::Avx512 } else { Level::Avx2 };
        }
    }
    Level::Baseline
}

/// The level in use: the best that the CPU has, unless the environment variable `VORTICAL_CPU`
/// (`baseline` or `avx2`) or [`set_level`] lowers it.
#[inline]
pub fn level() -> Level {
    LEVELS.get(usize::from(CURRENT.load(Relaxed))).copied().unwrap_or_else(first_level)
}

#[cold]
fn first_level() -> Level {
    set_level(match std::env::var("VORTICAL_CPU").as_deref() {
        Ok("baseline") => Level::Baseline,
        Ok("avx2") => Level::Avx2,
        _ => Level::Avx512,
    })
}

/// Makes the whole process use the best supported level up to `highest`, and returns that level.
pub fn set_level(highest: Level) -> Level {
    let level = highest.min(supported());
    CURRENT.store(level as u8, Relaxed);
    level
}

/// Runs a test once at each level up to the current one. Concurrent callers take turns.
pub fn for_each_level(mut test: impl FnMut()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let highest = level();
    for level in LEVELS.into_iter().filter(|&level| level <= highest) {
        set_level(level);
        test();
    }
}

/// The function behind [`dispatch!`](crate::dispatch).
#[doc(hidden)]
#[inline(always)]
pub fn run<R>(kernel: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        fn avx2<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
        fn avx512<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        match level() {
            // SAFETY: `level` never exceeds `supported`, which detected each of these features.
            Level::Avx512 => return unsafe { avx512(kernel) },
            // SAFETY: as above.
            Level::Avx2 => return unsafe { avx2(kernel) },
            Level::Baseline => {}
        }
    }
    kernel()
}
