//! How SigLIP stretches its square table of positions over a view's patches.

/// `[outputs, side]`: bilinear weights along one axis, whose reach widens when shrinking.
pub fn blend(side: usize, outputs: usize) -> Vec<f32> {
    let step = side as f64 / outputs as f64;
    let weights = (0..outputs).flat_map(|output| {
        let centre = (output as f64 + 0.5) * step - 0.5;
        let nearness = move |source| (1.0 - (source as f64 - centre).abs() / step.max(1.0)).max(0.0);
        let total: f64 = (0..side).map(nearness).sum();
        (0..side).map(move |source| (nearness(source) / total) as f32)
    });
    weights.collect()
}
