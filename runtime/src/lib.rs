//! libferry: images, maps, queues and the OpenACC and OpenMP APIs.
