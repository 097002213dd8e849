# One network for the whole image, to compare subband.yaml with.
hardware: subband.yaml
application:
  sensors:
    - {id: camera, at: host, rate_hz: 200, output_bytes: 256}
  networks:
    - {id: reader, inputs: [camera], model: single.onnx}
