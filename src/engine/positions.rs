//! Resizes SigLIP's square table of position embeddings to a view's grid of patches.

/// Returns `[outputs, side]` bilinear weights for one axis. The kernel widens when shrinking, to antialias.
pub fn bilinear_weights(side: usize, outputs: usize) -> Vec<f32> {
    let step = side as f64 / outputs as f64;
    let weights = (0..outputs).flat_map(|output| {
        let centre = (output as f64 + 0.5) * step - 0.5;
        let nearness = move |source| (1.0 - (source as f64 - centre).abs() / step.max(1.0)).max(0.0);
        let total: f64 = (0..side).map(nearness).sum();
        (0..side).map(move |source| (nearness(source) / total) as f32)
    });
    weights.collect()
}
