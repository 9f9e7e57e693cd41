"""TLS for the topologies of `benchmarks`."""

import trustme

from benchmarks.topologies import Certificates


def certificates_in(folder):
    files = Certificates(str(folder / "ca.pem"), str(folder / "server.pem"))
    authority = trustme.CA()
    authority.cert_pem.write_to_path(files.authority)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(files.server)
    return files
