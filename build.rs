//! Compiles the gRPC service definition without `protoc`.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

/// `--json` prints these messages field for field.
const PRINTED_AS_JSON: [&str; 4] = ["Counters", "Hardware", "LoadProgress", "WatchCounters"];

fn main() -> Result<(), Box<dyn Error>> {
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
        .codec_path("crate::serve::codec::BoundedCodec")
        .out_dir(server_dir)
        .compile_fds(descriptors)?;
    Ok(())
}
