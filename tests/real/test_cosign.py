"""cosign signs the in-toto statement with a local key, and verifies it. No service is used."""
import shutil

from harness import PROJECT
from project import edit

TYPE = "https://in-toto.io/attestation/svr/v0.2"


def test_cosign_signs_the_statement_and_verifies_it_for_the_head_alone(project, user):
    cosign = user.copy_program(shutil.which("cosign") or PROJECT / "build/tools/bin/cosign",
                               user.home / "bin/cosign")
    user.env["COSIGN_PASSWORD"] = ""
    project.agent(edit(1, "x") + "; git commit -qam Work")
    project.attach()
    project.hand(f"""auditverify --range main..topic --format intoto >~/statement; cd
        {cosign} generate-key-pair; {cosign} signing-config create --out no-services
        {cosign} trusted-root create --out no-roots
        {cosign} attest-blob --yes --statement statement --key cosign.key --bundle bundle \\
            --signing-config no-services --trusted-root no-roots""")

    def verifies(revision):
        return user.call(cosign, "verify-blob-attestation", "--key", "cosign.pub", "--bundle",
                         "bundle", "--trusted-root", "no-roots", "--insecure-ignore-tlog", "--type",
                         TYPE, "--digestAlg", "gitCommit", "--digest",
                         project.hand(f"git rev-parse {revision}"), cwd=user.home)

    assert (result := verifies("topic")).returncode == 0, result.stderr
    assert "digest" in (result := verifies("main")).stderr and result.returncode
