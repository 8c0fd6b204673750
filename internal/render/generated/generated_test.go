package generated

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/crypto/bcrypt"
)

func checksumOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestAGeneratedValueStays(t *testing.T) {
	for _, expression := range []string{
		"randAlphaNum 16", "randAlpha 3", "randNumeric 4", "randAscii 20", "randBytes 24", "uuidv4", `genPrivateKey "ed25519"`,
		"randAlphaNum 16 | b64enc", "randAlphaNum 16 | lower", "randAlphaNum 32 | sha256sum", "randAlphaNum 32 | sha256sum | trunc 20",
		"randAlphaNum 32 | trunc 6", `uuidv4 | replace "-" ""`, "randAscii 16 | urlquery", `printf "%s%s" (randAlpha 4) (randNumeric 4)`,
		`printf "%s_%s" (randAlpha 1) (randAlphaNum 12) | shuffle`, `htpasswd "ann" (randAlphaNum 12)`, `bcrypt "chosen"`,
		`encryptAES "key" "text"`, "now | unixEpoch | sha256sum", "randInt 100000 999999 | toString",
		`printf "%d%s" (randInt 0 9) (randAlphaNum 12)`, `printf "%x" (randAlphaNum 8)`, `(genSelfSignedCertWithKey "a" nil nil 9 (genPrivateKey "ecdsa")).Key`,
	} {
		for name, chart := range map[string]string{
			"alone":         secret("db", "a", "("+expression+")", "b", ".host"),
			"guarded":       secret("db", "a", guarded("db", "a", expression), "b", ".host"),
			"in a URL":      secret("db", "a", `printf "db://app:%s@%s/shop" (`+expression+`) .host`),
			"in a file":     strings.Replace(object("Secret", "db", "toJson", []string{"a", `printf "host = %s\npassword = %s\n" .host (` + expression + `)`}), "\ndata:", "\nstringData:", 1),
			"inside base64": secret("db", "a", `printf "{\"%s\": \"%s\"}" .host (printf "ann:%s" (`+expression+`) | b64enc)`),
		} {
			t.Run(expression+" "+name, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t)
				f.values["host"] = "first.test"
				first, value := f.deploy(chart), f.get("db", "a")
				f.now = f.now.Add(day)
				again := f.deploy(chart)
				f.Expect(f.get("db", "a")).To(Equal(value))
				f.Expect(again.Digests).To(Equal(first.Digests))
				f.Expect(again.Generation.ValuesDigest).To(Equal(first.Generation.ValuesDigest))

				f.values["host"] = "second.test"
				f.Expect(f.deploy(chart).Digests).NotTo(Equal(first.Digests))
				f.Expect(f.get("db", "a")).To(Equal(strings.Replace(value, "first.test", "second.test", 1)))

				clear(f.live)
				f.values["host"] = "first.test"
				f.deploy(chart)
				f.Expect(f.get("db", "a")).To(Or(Not(Equal(value)), HaveLen(4)), "another installation has its own value")
			})
		}
	}
}

const sharedPassword = `{{ $password := .password | default (randAlphaNum 16) }}`

func TestWhatDerivesFromAPasswordAgrees(t *testing.T) {
	f := newFixture(t)
	chart := sharedPassword + secret("db", "password", "$password")
	f.deploy(chart)
	password := f.get("db", "password")

	chart += secret("web", "url", `printf "db://app:%s@one" $password`, "auth", `htpasswd "ann" $password`) +
		configMap("pod", "checksum", "sha256sum $password", "rollme", "randAlphaNum 5")
	expect := func(password string) {
		t.Helper()
		f.Expect([]string{f.get("db", "password"), f.get("web", "url"), f.get("pod", "checksum")}).
			To(Equal([]string{password, "db://app:" + password + "@one", checksumOf(password)}))
		f.Expect(bcrypt.CompareHashAndPassword([]byte(strings.TrimPrefix(f.get("web", "auth"), "ann:")), []byte(password))).To(Succeed())
	}
	output := f.deploy(chart)
	expect(password)
	f.Expect(output.Objects[1].Unpredictable()).To(BeEmpty())
	f.Expect(output.Objects[2].Unpredictable()).To(ConsistOf("/data/checksum", "/data/rollme"))

	auth, rollme := f.get("web", "auth"), f.get("pod", "rollme")
	delete(f.live, "db")
	f.deploy(chart)
	expect(password)
	f.Expect(f.get("web", "auth")).To(Equal(auth))
	f.Expect(f.get("pod", "rollme")).To(And(HaveLen(5), Not(Equal(rollme))))

	f.live, f.previous = map[string][]byte{}, f.live
	f.deploy(chart)
	expect(password)

	f.values["password"] = "set-in-git"
	f.deploy(chart)
	expect("set-in-git")
}

func TestAChecksumOfTheSecretsTemplateIsThatOfTheSecret(t *testing.T) {
	for _, expression := range []string{"randAlphaNum 16", "(randAlphaNum 16 | sha256sum)", guarded("db", "b", "randAlphaNum 16")} {
		f := newFixture(t)
		chart := `{{ define "db" }}` + secret("db", "a", "randAlphaNum 16", "b", expression) + `{{ end }}` +
			configMap("pod", "checksum", `include "db" . | sha256sum`) + `{{ include "db" . }}`
		for range 2 {
			f.deploy(chart)
			rendered := "\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: db\ndata:\n  a: " + encode(f.get("db", "a")) + "\n  b: " + encode(f.get("db", "b")) + "\n"
			f.Expect(f.get("pod", "checksum")).To(Equal(checksumOf(rendered)), expression)
			f.Expect(f.get("db", "a")).NotTo(Equal(f.get("db", "b")))
		}
	}
}

func TestATimestampBesideAPasswordIsWrittenAnew(t *testing.T) {
	f := newFixture(t)
	chart := secret("db", "a", `printf "# %s\npassword=%s" (now | date "2006-01-02") (randAlphaNum 16)`)
	f.deploy(chart)
	_, password, _ := strings.Cut(f.get("db", "a"), "\n")
	f.now = f.now.Add(3 * day)
	f.Expect(f.deploy(chart).Objects[0].Unpredictable()).To(ConsistOf("/data/a"))
	f.Expect(f.get("db", "a")).To(Equal("# " + f.now.Format("2006-01-02") + "\n" + password))
}

func TestSecretsThatDisagreeAreLeftAsTheyAre(t *testing.T) {
	f := newFixture(t)
	f.set("db", "password", "first-password")
	f.set("web", "url", "db://app:second-password@old")
	output := f.deploy(sharedPassword + secret("db", "password", "$password") + secret("web", "url", `printf "db://app:%s@one" $password`))
	f.Expect([]string{f.get("db", "password"), f.get("web", "url")}).To(Equal([]string{"first-password", "db://app:second-password@one"}))
	f.Expect(output.Generation.Conflicts).To(ConsistOf("key password of Secret shop/db and key url of Secret shop/web"))
}

func TestRotationHappensOnceThoughItIsInterrupted(t *testing.T) {
	for _, expression := range []string{"randAlphaNum 16", guarded("db", "password", "randAlphaNum 16")} {
		f := newFixture(t)
		chart := `{{ $password := ` + expression + ` }}` + secret("db", "password", "$password") + secret("web", "password", "$password")
		before := f.deploy(chart)
		old, oldObjects := f.get("db", "password"), maps.Clone(f.live)

		f.rotation = "2030-01-01T00:00:00Z"
		rotated := f.deploy(chart)
		password := f.get("db", "password")
		f.Expect(password).NotTo(Equal(old))
		f.Expect(rotated.Digests).To(Equal(before.Digests))
		f.Expect(rotated.Generation.ValuesDigest).NotTo(Equal(before.Generation.ValuesDigest))

		f.live["db"] = oldObjects["db"]
		f.Expect(f.deploy(chart).Generation.Rotation).To(Equal(f.rotation))
		f.Expect(f.deploy(chart).Generation.Rotation).To(BeEmpty())
		f.Expect([]string{f.get("db", "password"), f.get("web", "password")}).To(HaveEach(password))
	}
}

func TestALiveValueAddsNothingToTheOutput(t *testing.T) {
	f := newFixture(t)
	f.set("db", "password", "hunter22\n  extra: added")
	_, err := f.try(sharedPassword + secret("db", "password", "$password") + configMap("pod", "a", "1") + "  b: {{ $password }}\n")
	f.Expect(err).To(MatchError(And(ContainSubstring("key password of Secret db"), Not(ContainSubstring("hunter22")))))
}

func TestAnErrorShowsNoGeneratedValue(t *testing.T) {
	f := newFixture(t)
	f.set("db", "password", "hunter22")
	_, err := f.try(sharedPassword + `{{ if eq (len $password) 8 }}{{ fail $password }}{{ end }}` + secret("db", "password", "$password"))
	f.Expect(err).To(MatchError(And(ContainSubstring("***"), Not(ContainSubstring("hunter22")))))
}

func TestARandomNameFollowsTheRestOfTheOutput(t *testing.T) {
	f := newFixture(t)
	chart := configMap("job-{{ randAlphaNum 5 | lower }}", "host", ".host")
	name := f.deploy(chart).Objects[0].Name
	f.Expect(name).To(MatchRegexp(`^job-[a-z0-9]{5}$`))
	f.Expect(f.deploy(chart).Objects[0].Name).To(Equal(name))
	f.values["host"] = "two"
	f.Expect(f.deploy(chart).Objects[0].Name).NotTo(Equal(name))
}

func TestOnlyASharedValueThatIsNotLiveIsUnsettled(t *testing.T) {
	f := newFixture(t)
	chart := sharedPassword + secret("db", "password", "$password") + configMap("hook", "sum", "sha256sum $password") + configMap("pod", "rollme", "randAlphaNum 5")
	for _, want := range [][]bool{{true, true, false}, {false, false, false}} {
		objects := f.deploy(chart).Objects
		f.Expect([]bool{objects[0].Unsettled, objects[1].Unsettled, objects[2].Unsettled}).To(Equal(want))
	}
}
