package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/test/harness"
	"github.com/hawser-cd/hawser/test/harness/agekey"
)

// giveKey registers an age key for a project.
func giveKey(project string, key *agekey.Key) object {
	GinkgoHelper()
	return create(harness.Namespace, fmt.Sprintf(
		"{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {hawser.dev/secret-type: sops}}, stringData: {project: %s, age.agekey: %s}}",
		unique("keys"), project, key.Identity))
}

var _ = Describe("SOPS files", func() {
	const plaintext = "canary-e3a95d10"
	encoded := base64.StdEncoding.EncodeToString([]byte(plaintext))
	var key *agekey.Key
	BeforeEach(func() { key = agekey.New(GinkgoT()) })

	secretFile := func(password string) files {
		return files{"db.yaml": key.Encrypt("db.yaml",
			"{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: "+password+"}}", "--encrypted-regex=^stringData$")}
	}
	expectNoPlaintext := func() {
		GinkgoHelper()
		expectNoLeak(plaintext, key.Identity)
		shown := map[string]string{"Hawser's objects": kubectl("get", "hawser", "--all-namespaces", "--output=json")}
		Expect(filepath.WalkDir(manager.StoragePath, func(name string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(name)
			shown[name] = string(content)
			return nil
		})).To(Succeed())
		for place, text := range shown {
			expectNoLeakIn(place, text, plaintext, key.Identity)
		}
	}

	It("follow the project's key and the file, and leave no plaintext behind", func() {
		giveKey("another-project", key)
		app := newApp(secretFile(plaintext))
		password := app.Object("Secret", "db").Field("data", "password")
		app.Await(BeFailing("db.yaml is encrypted with SOPS", `project "default" has no age key`))
		Expect(app.Object("Secret", "db").Exists()).To(BeFalse())

		By("adding the key")
		keys := giveKey("default", key)
		app.Await(BeSettled())
		Expect(password()).To(Equal(encoded))
		expectNoPlaintext()

		By("restarting, with nothing on disk to start from")
		since := awaitRest()
		restartManager()
		app.Refresh()
		app.Await(BeSettled())
		Expect(since().Writes().Strings()).NotTo(ContainElement(ContainSubstring("secrets")))

		By("handing the key to another project")
		keys.Patch(`{"stringData": {"project": "another-project"}}`)
		app.Await(BeFailing("has no age key"))
		Expect(password()).To(Equal(encoded))
		keys.Patch(`{"stringData": {"project": "default"}}`)
		app.Await(BeSettled())

		By("changing the file, by hand and with sops")
		app.Push(files{"db.yaml": strings.Replace(secretFile(plaintext)["db.yaml"], "name: db", "name: taken", 1)})
		app.Await(BeFailing("db.yaml", "MAC does not match"))
		app.Deploy(secretFile("new"))
		Expect(password()).To(Equal("bmV3"))
		expectNoPlaintext()
	})

	It("stay masked when the API server quotes a value in another kind", func() {
		giveKey("default", key)
		app := newApp(files{
			"Chart.yaml":         "{apiVersion: v2, name: shop, version: 1.0.0}",
			"values.yaml":        key.Encrypt("values.yaml", "password: "+plaintext),
			"templates/map.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: map, labels: {a: 'not valid {{ .Values.password }}'}}}",
		})
		Eventually(app.Describe).Should(ContainSubstring("not valid ***"))
		expectNoPlaintext()
	})
})
