package generated

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

const authority = `{{ $ca := genCA "ca" 900 }}{{ $tls := genSignedCert "web" nil (list .host) 90 $ca }}`

// expectChain checks the served certificate against its key, its name and the CA bundle, and returns it.
func (f *fixture) expectChain() string {
	certificate := f.get("tls", "crt")
	_, err := tls.X509KeyPair([]byte(certificate), []byte(f.get("tls", "key")))
	f.ExpectWithOffset(1, err).NotTo(HaveOccurred())
	bundle, _ := decode(f.get("webhook", "bundle"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(bundle))
	_, err = parseCertificate(certificate).Verify(x509.VerifyOptions{Roots: roots, DNSName: f.values["host"].(string)})
	f.ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return certificate
}

func TestACertificateStaysUntilItIsOutdated(t *testing.T) {
	webhook, password := configMap("webhook", "bundle", "b64enc $ca.Cert"), secret("db", "password", "randAlphaNum 16")
	for name, c := range map[string]struct {
		chart   string
		keepsCA bool
	}{
		"the CA is in the webhook alone": {chart: secret("tls", "crt", "$tls.Cert", "key", "$tls.Key") + webhook},
		"the CA's key is stored":         {chart: secret("tls", "crt", "$tls.Cert", "key", "$tls.Key", "ca", "$ca.Cert", "cakey", "$ca.Key") + webhook, keepsCA: true},
		"behind lookups": {chart: secret("tls", "crt", guarded("tls", "crt", "$tls.Cert"), "key", guarded("tls", "key", "$tls.Key"), "ca", guarded("tls", "ca", "$ca.Cert")) +
			configMap("webhook", "bundle", "b64enc "+guarded("tls", "ca", "$ca.Cert"))},
	} {
		t.Run(name, func(t *testing.T) {
			f, chart := newFixture(t), authority+c.chart+password
			first := f.deploy(chart)
			certificate, bundle, kept := f.expectChain(), f.get("webhook", "bundle"), f.get("db", "password")
			f.Expect(first.Generation.RenewAt).To(BeTemporally("==", parseCertificate(certificate).NotBefore.Add(60*day), time.Minute))

			f.now = first.Generation.RenewAt.Add(-time.Minute)
			f.Expect(f.deploy(chart).Generation).To(And(HaveField("Renewing", false), HaveField("ValuesDigest", first.Generation.ValuesDigest)))
			f.Expect(f.expectChain()).To(Equal(certificate))

			f.now = first.Generation.RenewAt.Add(time.Minute)
			f.Expect(f.deploy(chart).Generation).To(And(HaveField("Renewing", true), Not(HaveField("ValuesDigest", first.Generation.ValuesDigest))))
			f.Expect(f.expectChain()).NotTo(Equal(certificate))
			keptCA := f.get("webhook", "bundle") == bundle
			f.Expect(keptCA).To(Equal(c.keepsCA))

			f.now, f.values["host"] = time.Now(), "two"
			f.deploy(chart)
			f.expectChain()
			f.Expect(f.get("db", "password")).To(Equal(kept))
		})
	}
}

func TestARenewalThatIsHalfAppliedGoesOn(t *testing.T) {
	f := newFixture(t)
	chart := authority + secret("tls", "crt", "$tls.Cert", "key", "$tls.Key") + configMap("webhook", "bundle", "b64enc $ca.Cert")
	f.deploy(chart)
	old := f.live["webhook"]
	f.values["host"] = "two"
	f.deploy(chart)
	renewed := f.expectChain()

	f.previous = maps.Clone(f.live)
	f.live["webhook"] = old
	f.deploy(chart)
	f.Expect(f.expectChain()).To(Equal(renewed))

	f.live["webhook"], f.previous = old, nil
	f.deploy(chart)
	f.Expect(f.expectChain()).NotTo(Equal(renewed), "the CA is lost, so both are issued again")
}

func TestACertificateFromElsewhereIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	public, private, _ := ed25519.GenerateKey(nil)
	expired := &x509.Certificate{NotBefore: f.now.Add(-2 * day), NotAfter: f.now.Add(-day)}
	signed, err := x509.CreateCertificate(rand.Reader, expired, expired, public, private)
	f.Expect(err).NotTo(HaveOccurred())
	key, err := x509.MarshalPKCS8PrivateKey(private)
	f.Expect(err).NotTo(HaveOccurred())
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	f.set("tls", "crt", certificate)
	f.set("tls", "key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	f.Expect(f.deploy(authority + secret("tls", "crt", "$tls.Cert", "key", "$tls.Key")).Generation.RenewAt).To(BeZero())
	f.Expect(f.get("tls", "crt")).To(Equal(certificate))
}
