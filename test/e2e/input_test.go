package e2e

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

// expectExplained waits for a failure, and checks that kubectl describe alone tells it.
func expectExplained(app *testApp, phrases ...string) {
	GinkgoHelper()
	app.Await(BeFailing(phrases...))
	described := app.Describe()
	for _, phrase := range phrases {
		Expect(described).To(ContainSubstring(phrase))
	}
}

var _ = Describe("Bad input", func() {
	var app *testApp

	BeforeEach(func() {
		app = deployApp(files{"live/db.yaml": configMap("db", "1"), "live/cache.yaml": configMap("cache", "1")}, atPath("live"))
		since := manager.Proxy.Record()
		DeferCleanup(func() {
			Expect(since().Writes().Real().In(app.Namespace).Strings()).To(BeEmpty(), "Bad input changes and deletes nothing.")
		})
	})

	// Each commit also drops a file, whose object a careless sync would prune.
	DescribeTable("in a commit is named, and its revert mends it", func(manifest string, phrases ...string) {
		app.Push(files{"live/bad.yaml": manifest}, "live/cache.yaml")
		expectExplained(app, phrases...)
		app.Deploy(files{"live/cache.yaml": configMap("cache", "1")}, "live/bad.yaml")
	},
		Entry("broken YAML", configMap("fine", "1")+"---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n\tname: tabbed\n", "live/bad.yaml", "11"),
		Entry("an unknown kind", "apiVersion: toys.example.com/v1\nkind: Kite\nmetadata: {name: red}\n", "Kite", "red"),
		Entry("an invalid value", strings.Replace(deployment("web", "web:1"), "replicas: 1", "replicas: -1", 1), "Deployment", "web", "spec.replicas"),
		Entry("an unknown field", strings.Replace(deployment("web", "web:1"), "replicas:", "replikas:", 1), "Deployment", "web", "replikas"),
	)

	It("names a missing path", func() {
		app.Edit(atPath("nowhere"))
		expectExplained(app, "nowhere")
		app.Edit(atPath("live"))
		app.Await(BeSettled())
	})

	It("names a path that a commit removed", func() {
		app.Push(files{"README.md": "Moved."}, "live")
		expectExplained(app, "live")
	})

	It("names a missing branch", func() {
		app.Edit(atRevision("no-such-branch"))
		expectExplained(app, "no-such-branch")
		app.Edit(atRevision("main"))
		app.Await(BeSettled())
	})

	It("names the Secret with a wrong password, and recovers once that is right", func() {
		app.Repo.SetPassword("deploy", "the-right-password")
		secret := repositorySecret(app.Repo.URL(), "deploy", "the-wrong-password")
		app.Refresh()
		expectExplained(app, app.Repo.URL(), secret.key.Name)
		secret.Patch(`stringData: {password: the-right-password}`)
		app.Await(BeSettled())
	})
})

var _ = Describe("Untidy input", func() {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	manifests := files{
		"bom.yaml":     "\uFEFF" + configMap("bom", "é"),
		"crlf.yaml":    crlf(documents(configMap("crlf", "é"), configMap("crlf-second", "é"))),
		"utf16le.yaml": inUTF16(binary.LittleEndian, crlf(configMap("utf16le", "é"))),
		"utf16be.yaml": inUTF16(binary.BigEndian, configMap("utf16be", "é")),
		"sparse.yaml":  documents("", "# only a comment\n", configMap("sparse", "é"), ""),
		"empty.yaml":   "",
		"short.yml":    configMap("yml", "é"),
		"plain.json":   `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}, "data": {"value": "é"}}`,
		"list.yaml":    "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: listed}, data: {value: é}}]}",
		"nulls.yaml":   "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: nulls\n  labels:\n  annotations:\ndata: {value: é}\n",
	}
	names := []string{"bom", "crlf", "crlf-second", "utf16le", "utf16be", "sparse", "yml", "json", "listed", "nulls"}

	DescribeTable("reads as clean input does", func(kustomize bool) {
		content := files{
			"package.json": `{"name": "shop", "version": "1.0.0"}`,
			"labels.json":  `["bug", "feature"]`,
			"mkdocs.yml":   "site_name: Shop\nnav: [index.md]\n",
			"README.md":    "# Shop",
		}
		var paths []string
		for path, manifest := range manifests {
			content[path] = manifest
			paths = append(paths, path)
		}
		if kustomize {
			content["kustomization.yaml"] = "\uFEFF" + crlf(kustomization(paths...))
		}
		app := deployApp(content)
		Expect(app.Get().Status.Resources).To(HaveLen(len(names)))
		for _, name := range names {
			Expect(app.Value(name)()).To(Equal("é"), name)
		}
	}, Entry("in a directory", false), Entry("through Kustomize", true))
})
