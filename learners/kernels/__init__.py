"""What compiled code is built from: the compiler, arithmetic, SIMD and hashing."""
