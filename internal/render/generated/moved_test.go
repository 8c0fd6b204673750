package generated

import (
	"testing"

	. "github.com/onsi/gomega"
)

const (
	firstPassword  = "aB3dE5gH7jK9mN1pQ2sT4vW6"
	secondPassword = "Zy8Xw6Vu4Ts2Rq0Po9Nm7Lk5"
	generate       = "randAlphaNum 24"
)

func TestAValueFollowsItsRenamedKey(t *testing.T) {
	f := newFixture(t)
	f.set("db", "sql-password", firstPassword)
	f.set("db", "sql-admin-password", secondPassword)
	f.deploy(secret("db", "admin-password", generate, "password", guarded("db", "password", generate)))
	f.Expect([]string{f.get("db", "password"), f.get("db", "admin-password")}).To(Equal([]string{firstPassword, secondPassword}))

	f.removed = []string{"db"}
	f.deploy(secret("sql", "admin-password", generate, "password", `printf "db://app:%s@one" (`+generate+`)`))
	f.Expect([]string{f.get("sql", "password"), f.get("sql", "admin-password")}).To(Equal([]string{"db://app:" + firstPassword + "@one", secondPassword}))
}

func TestANewKeyTakesNoOtherValue(t *testing.T) {
	for name, prepare := range map[string]func(*fixture){
		"of another length":      func(f *fixture) { f.set("db", "old", firstPassword+"x") },
		"that is a word":         func(f *fixture) { f.set("db", "old", "Productionclusterdefault") },
		"that is still in use":   func(f *fixture) { f.set("db", "old", firstPassword); f.set("db", "kept", firstPassword) },
		"from another source":    func(f *fixture) { f.set("mail", "password", firstPassword) },
		"from before a rotation": func(f *fixture) { f.set("db", "old", firstPassword); f.rotation = "2030-01-01T00:00:00Z" },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			prepare(f)
			output := f.deploy(secret("db", "kept", generate, "password", generate))
			f.Expect(f.get("db", "password")).To(And(HaveLen(24), Not(BeElementOf(firstPassword, "Productionclusterdefault"))))
			f.Expect(output.Generation.NotLive).To(ContainElement("key password of Secret shop/db"))
		})
	}
}

func TestAValueLosesTheTextAroundIt(t *testing.T) {
	for live, want := range map[string]string{
		"db://app:" + firstPassword + "@one/shop":  firstPassword,
		`{"password": "` + firstPassword + `"}`:    firstPassword,
		"[db]\npassword = " + firstPassword + "\n": firstPassword,
		"password=" + firstPassword:                firstPassword,
		"my-own!" + firstPassword:                  "my-own!" + firstPassword,
		firstPassword + "\n":                       firstPassword + "\n",
	} {
		f := newFixture(t)
		f.set("db", "a", live)
		f.deploy(secret("db", "a", generate))
		f.Expect(f.get("db", "a")).To(Equal(want))
	}
}

func TestAValueThatCannotBeFoundIsReported(t *testing.T) {
	url := `printf "db://app:%s@one" (randAlphaNum 32)`
	for name, c := range map[string]struct {
		live, expression string
		unmatched        bool
	}{
		"another text and length":      {"password = " + firstPassword, url, true},
		"a password that a person set": {"correct-horse", url, true},
		"a key that had no password":   {"host = two\nmaxConnections = 5", url, false},
		"a value added before another": {"b = " + firstPassword, `printf "a = %s\nb = %s" (` + generate + `) (` + generate + `)`, false},
		"a chart that keeps all of it": {"password = " + firstPassword, guarded("db", "a", url), false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.set("db", "a", c.live)
			unmatched := f.deploy(secret("db", "a", c.expression)).Generation.Unmatched
			if c.unmatched {
				f.Expect(unmatched).To(ConsistOf("key a of Secret shop/db"))
			} else {
				f.Expect(unmatched).To(BeEmpty())
			}
		})
	}
}
