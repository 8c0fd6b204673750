package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
)

var _ = Describe("A project", func() {
	const open = `
sourceRepos: ["*"]
destinations: [{server: "*", namespace: "*"}]
clusterResourceWhitelist: [{group: "*", kind: "*"}]
namespaceResourceBlacklist: []`

	DescribeTable("refuses the whole sync, until it is widened", func(narrowing string, phrases ...string) {
		project := objectOf("AppProject", harness.Namespace, newProject(open))
		project.Patch("spec: {" + narrowing + "}")
		app := newApp(files{"all.yaml": documents(configMap("db", "1"), deployment("web", "web:1"), namespace(unique("extra")))},
			inProject(project.key.Name))
		expectExplained(app, append(phrases, v1alpha1.ReasonNotPermitted, project.key.Name)...)
		Expect(requests().Writes().Real().Workloads()).To(BeEmpty())

		project.Patch(`spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}],
			clusterResourceWhitelist: [{group: "*", kind: "*"}], namespaceResourceBlacklist: null}`)
		app.Await(BeSettled())
	},
		Entry("for its repository", `sourceRepos: []`, "sourceRepos"),
		Entry("for its destination", `destinations: [{server: "*", namespace: elsewhere}]`, "destinations"),
		Entry("for a namespaced kind", `namespaceResourceBlacklist: [{group: apps, kind: Deployment}]`, "Deployment", "web"),
		Entry("for a cluster kind", `clusterResourceWhitelist: []`, "Namespace", "extra"),
	)

	It("is asked before the repository is", func() {
		app := newApp(files{"db.yaml": configMap("db", "1")}, inProject(newProject(`destinations: [{server: "*", namespace: "*"}]`)))
		app.Await(BeFailing(v1alpha1.ReasonNotPermitted))
		Consistently(app.Repo.Counts).Should(BeZero())
	})

	It("is named if it is missing", func() {
		expectExplained(newApp(files{"db.yaml": configMap("db", "1")}, inProject("nobody")), v1alpha1.ReasonProjectNotFound, "nobody")
	})

	It("called default admits no Application from another namespace", func() {
		app := planApp(newRepo(files{"db.yaml": configMap("db", "1")}))
		outsider := create(app.Namespace, `
apiVersion: hawser.dev/v1alpha1
kind: Application
metadata: {name: outsider}
spec:
  source: {repoURL: `+app.Repo.URL()+`, path: .}
  destination: {name: in-cluster, namespace: `+app.Namespace+`}
  syncPolicy: {automated: {}}`)
		awaitApplication(outsider, BeFailing("sourceNamespaces"))
		Expect(app.Repo.Counts()).To(BeZero())
	})
})
