//! Compiles the gRPC service definition without `protoc`, and sees to linking on a Mac.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

/// `--json` prints these messages field for field.
const PRINTED_AS_JSON: [&str; 7] =
    ["Counters", "Hardware", "LoadProgress", "Ocr", "Remote", "Tcp", "WatchCounters"];

fn main() -> Result<(), Box<dyn Error>> {
    if env::var("CARGO_CFG_TARGET_OS")? == "macos" {
        link_on_macos();
    }
    declare_test_inputs();
    compile_service()
}

/// Sets `cfg(has = "…")` for each optional input that `make test` found. Tests that lack theirs are ignored.
fn declare_test_inputs() {
    println!("cargo:rerun-if-env-changed=GLANCED_TEST_INPUTS");
    println!(r#"cargo:rustc-check-cfg=cfg(has, values("grpcurl", "llama-server", "models", "traces"))"#);
    for input in env::var("GLANCED_TEST_INPUTS").unwrap_or_default().split_whitespace() {
        println!("cargo:rustc-cfg=has={input:?}");
    }
}

fn link_on_macos() {
    // ScreenCaptureKit's bridge needs the Swift runtime, and Cargo drops a dependency's link flags.
    println!("cargo:rustc-link-arg=-Wl,-rpath,/usr/lib/swift");

    println!("cargo:rerun-if-env-changed=CMAKE_PROJECT_INCLUDE");
    let renamed =
        env::var("CMAKE_PROJECT_INCLUDE").is_ok_and(|file| file.ends_with("rename-gguf-symbol.cmake"));
    // DOCS_RS marks a build that links nothing.
    if env::var_os("CARGO_FEATURE_MLX").is_some() && !renamed && env::var_os("DOCS_RS").is_none() {
        println!(
            "cargo::error=MLX and llama.cpp both define gguf_get_key, and Cargo alone cannot link the two: \
             run `make install` in a checkout of glanced, or build without the feature `mlx`"
        );
    }
}

fn compile_service() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=proto");
    let descriptors = protox::compile(["glanced/v1/glanced.proto"], ["proto"])?;
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out_dir.join("descriptors.bin"), descriptors.encode_to_vec())?;
    let mut builder = tonic_prost_build::configure().build_server(false);
    for message in PRINTED_AS_JSON {
        builder = builder.type_attribute(format!(".glanced.v1.{message}"), "#[derive(serde::Serialize)]");
    }
    builder.compile_fds(descriptors.clone())?;

    // The server is no part of the public API, and decodes under a limit.
    let server_dir = out_dir.join("server");
    fs::create_dir_all(&server_dir)?;
    tonic_prost_build::configure()
        .build_client(false)
        .extern_path(".glanced.v1", "crate::proto")
        .codec_path("crate::grpc::codec::BoundedCodec")
        .out_dir(server_dir)
        .compile_fds(descriptors)?;
    Ok(())
}
