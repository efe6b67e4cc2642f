//! Activations, each fused into one kernel. They work in f32 and round once, as PyTorch's do.
//!
//! Those of mlx-rs return f32 whatever they are given, and are traced anew at every call.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use mlx_rs::{Array, Dtype, error::Result, ops, transforms::compile::compile};

pub type Activation = Box<dyn FnMut(&Array) -> Result<Array>>;
/// An activation that takes a gate and the values that the gate scales.
pub type GatedActivation = Box<dyn FnMut(&Array, &Array) -> Result<Array>>;

pub fn exact_gelu() -> Activation {
    gelu(|x| ops::erf(x.multiply(Array::from_f32(FRAC_1_SQRT_2))?))
}

pub fn tanh_gelu() -> Activation {
    gelu(|x| {
        let cubic = x.square()?.multiply(x)?.multiply(Array::from_f32(0.044715))?.add(x)?;
        ops::tanh(cubic.multiply(Array::from_f32(FRAC_2_SQRT_PI * FRAC_1_SQRT_2))?)
    })
}

/// Builds a GELU from `curve`, which is erf or an approximation of it, and rises from -1 to 1.
fn gelu(curve: fn(&Array) -> Result<Array>) -> Activation {
    let formula = move |x: &Array| -> Result<Array> {
        let wide = x.as_dtype(Dtype::Float32)?;
        let share = curve(&wide)?.add(Array::from_f32(1.0))?.multiply(Array::from_f32(0.5))?;
        wide.multiply(share)?.as_dtype(x.dtype())
    };
    let mut fused = compile(formula, true);
    Box::new(move |x| fused(x))
}

pub fn silu_gate() -> GatedActivation {
    let formula = |(gate, x): (&Array, &Array)| -> Result<Array> {
        let wide = gate.as_dtype(Dtype::Float32)?;
        ops::sigmoid(&wide)?.multiply(&wide)?.as_dtype(gate.dtype())?.multiply(x)
    };
    let mut fused = compile(formula, true);
    Box::new(move |gate, x| fused((gate, x)))
}
