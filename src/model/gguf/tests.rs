use rand::{Rng, SeedableRng, rngs::StdRng};

use super::*;

fn sample() -> (Header, Vec<u8>) {
    let mut header = Header::default();
    header.set("count", 7u32);
    header.set("signed", -7);
    header.set("real", 0.25f32);
    header.set("flag", true);
    header.set("text", "größe");
    header.set("integers", vec![0, 8, -1]);
    header.set("reals", vec![0.5f32; 3]);
    header.set("texts", vec!["a".to_owned(), String::new()]);
    header.tensors = vec![
        TensorInfo { name: "odd".into(), shape: vec![3, 32], kind: GgmlType::Q8_0 },
        TensorInfo { name: "last".into(), shape: vec![2, 4], kind: GgmlType::F32 },
    ];
    let mut bytes = Vec::new();
    let mut writer = Writer::start(&mut bytes, &header).unwrap();
    for tensor in &header.tensors {
        let values = vec![1.0; tensor.shape.iter().product::<u64>() as usize];
        writer.data(&tensor.kind.encode(&values)).unwrap();
        writer.end_tensor().unwrap();
    }
    (header, bytes)
}

fn read(bytes: &[u8]) -> Result<Header> {
    Header::read(bytes, bytes.len() as u64)
}

#[test]
fn reads_what_it_writes() {
    let (header, bytes) = sample();
    assert_eq!(read(&bytes).unwrap(), header);
}

#[test]
fn refuses_a_file_cut_anywhere() {
    let (_, bytes) = sample();
    for length in 0..bytes.len() {
        let error = read(&bytes[..length]).unwrap_err().to_string();
        assert!(error.contains("cut off"), "at {length}: {error}");
    }
}

#[test]
fn refuses_a_huge_length_before_allocating_it() {
    let (_, mut bytes) = sample();
    // The first key's length, in a file that claims to be large enough for it.
    bytes[24..32].copy_from_slice(&(1u64 << 40).to_le_bytes());
    let error = Header::read(&bytes[..], 1 << 50).unwrap_err().to_string();
    assert!(error.contains("the limit is"), "{error}");
}

#[test]
fn refuses_tensors_of_types_that_ggml_cannot_multiply_by() {
    let (_, mut bytes) = sample();
    // After the name come the rank and two sides.
    let at = bytes.windows(4).position(|name| name == b"last").unwrap() + 4 + 4 + 2 * 8;
    // Q8_1, Q8_K, I8 to I64, F64, a retired type, and none.
    for code in [9, 15, 24, 25, 26, 27, 28, 4, 255] {
        bytes[at] = code;
        assert_eq!(
            read(&bytes).unwrap_err().to_string(),
            format!("\"last\" has the unsupported type {code}")
        );
    }
}

#[test]
fn a_corrupt_file_is_refused_or_has_all_its_data() {
    let mut random = StdRng::seed_from_u64(1);
    let (_, clean) = sample();
    for _ in 0..5000 {
        let mut bytes = clean.clone();
        for _ in 0..random.random_range(1..4) {
            bytes[random.random_range(0..clean.len())] =
                [0, 1, 0x7f, 0xff, random.random()][random.random_range(0..5)];
        }
        if let Ok(header) = read(&bytes) {
            let data: u64 = header.tensors.iter().map(|t| t.kind.bytes(&t.shape).unwrap()).sum();
            assert!(data <= bytes.len() as u64);
        }
    }
}

#[test]
fn floats_survive_each_width() {
    let values = [0.0, -1.5, 0.375, 1024.0];
    for kind in [GgmlType::F32, GgmlType::F16] {
        assert_eq!(to_f32(kind, &kind.encode(&values)), values);
    }
    assert_eq!(to_f32(GgmlType::BF16, &[0xc0, 0xbf]), [-1.5]);
}
