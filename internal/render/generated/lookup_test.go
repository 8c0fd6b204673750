package generated

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestASecretThatIsRenderedOnlyWhileItIsMissingStays(t *testing.T) {
	f := newFixture(t)
	chart := `{{ if not (lookup "v1" "Secret" "shop" "db") }}` + secret("db", "password", "randAlphaNum 16") + `{{ end }}`
	first, password := f.deploy(chart), f.get("db", "password")
	again := f.deploy(chart)
	f.Expect(again.Objects).To(HaveLen(1))
	f.Expect(again.Digests).To(Equal(first.Digests))
	f.Expect(f.get("db", "password")).To(Equal(password))
}

func TestALookupFindsAKeyThatIsAboutToBeAdded(t *testing.T) {
	f := newFixture(t)
	f.set("db", "old", "set-by-helm")
	f.deploy(`{{ $live := (lookup "v1" "Secret" "shop" "db").data }}{{ if and $live (not (hasKey $live "new")) }}{{ fail "no key" }}{{ end }}` +
		secret("db", "old", guarded("db", "old", `"default"`), "new", guarded("db", "new", "randAlphaNum 16")))
	f.Expect(f.get("db", "old")).To(Equal("set-by-helm"))
	f.Expect(f.get("db", "new")).To(HaveLen(16))
}

func TestOnlyALookupThatCannotLoopStartsASync(t *testing.T) {
	const count = `(lookup "v1" "ConfigMap" "shop" "a" | dig "data" "count" "0" | add1 | toString)`
	for chart, starts := range map[string]bool{
		configMap("a", "count", `"5"`) + configMap("b", "count", count): true,
		configMap("a", "count", count) + configMap("b", "count", count): false,
	} {
		f := newFixture(t)
		first, second, third := f.deploy(chart), f.deploy(chart), f.deploy(chart)
		f.Expect(f.get("b", "count")).To(BeElementOf("6", "3"))
		f.Expect(third.Digests).To(Equal(first.Digests))
		changed := second.Generation.ValuesDigest != first.Generation.ValuesDigest
		f.Expect(changed).To(Equal(starts))
		f.Expect(third.Generation.ValuesDigest).To(Equal(second.Generation.ValuesDigest))
	}
}

func TestALookupOfAnObjectThatIsNotDeployedIsRefused(t *testing.T) {
	const read = `(lookup "v1" "Secret" "shop" "db" | dig "data" "password" "")`
	for _, other := range []string{
		"",
		"\n---\n{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: other}}",
		"\n---\n{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {argocd.argoproj.io/hook: Skip}}}",
		"\n---\n{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {helm.sh/hook: test}}}",
	} {
		f := newFixture(t)
		f.set("db", "password", "theirs")
		output := f.deploy(configMap("out", "value", read) + other)
		f.Expect(f.get("out", "value")).To(BeEmpty())
		f.Expect(output.Generation.RefusedLookups).To(ConsistOf("Secret shop/db: not deployed"))
	}
}
