package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/test/harness"
)

const tenantBaseline = `
  baseline: {
    podSecurity: restricted, quota: {pods: 10, requests.cpu: 4000m}, limits: [{type: Container, default: {memory: 256Mi}}],
    networkPolicy: {ingress: [{from: [{podSelector: {}}]}]},
    roleBindings: [{clusterRole: edit, subjects: [{kind: Group, name: developers}]}]}`

// provisioningProject creates a project that provisions namespaces, and returns it and its Sync.
func provisioningProject(namespaces string) (project, sync object) {
	GinkgoHelper()
	DeferCleanup(func() { Eventually(sync.Exists).Should(BeFalse()) })
	project = tenantProject(`"tenant-*"`, `sourceNamespaces: ["*"], namespaceResourceBlacklist: [{group: "", kind: ResourceQuota}],
  namespaces: `+namespaces+`,`+tenantBaseline)
	return project, objectOf("Sync", harness.Namespace, project.key.Name+"-baseline")
}

var _ = Describe("A baseline", func() {
	const provisioned = "True Succeeded: the project is valid, and its namespaces are provisioned"
	level := func(name string) func() any {
		return objectOf("Namespace", "", name).Field("metadata", "labels", "pod-security.kubernetes.io/enforce")
	}

	It("provisions namespaces, keeps them so, and never deletes one", func() {
		kept, dropped := unique("tenant"), unique("tenant")
		project, sync := provisioningProject(fmt.Sprintf(`[{name: %s}, {name: %s}]`, kept, dropped))
		project.awaitReadiness(provisioned)
		Expect(level(kept)()).To(Equal("restricted"))
		Expect(kubectl("get", "quota,limits,networkpolicy,rolebinding", "--namespace", kept, "--output", "name")).To(And(
			ContainSubstring("resourcequota/baseline"), ContainSubstring("limitrange/baseline"), ContainSubstring("/baseline-default-deny"),
			ContainSubstring("/baseline-allow-dns"), ContainSubstring("/baseline-allow-ingress"), ContainSubstring("/baseline-edit")))
		awaitRest()

		quota := objectOf("ResourceQuota", kept, "baseline")
		quota.Patch(`spec: {hard: {pods: "99"}}`)
		Eventually(quota.Field("spec", "hard", "pods")).Should(Equal("10"))

		project.Patch(`spec: {namespaces: [{name: ` + kept + `}], baseline: {limits: null, quota: {pods: 20}}}`)
		Eventually(objectOf("RoleBinding", dropped, "baseline-edit").Exists).Should(BeFalse())
		Eventually(objectOf("LimitRange", kept, "baseline").Exists).Should(BeFalse())
		Eventually(quota.Field("spec", "hard", "pods")).Should(Equal("20"))
		project.awaitReadiness(provisioned)

		project.Delete()
		Eventually(sync.Exists).Should(BeFalse())
		Eventually(objectOf("Render", harness.Namespace, sync.key.Name).Exists).Should(BeFalse())
		Expect(requests().Real().Workloads().Where(func(r harness.Request) bool { return r.Verb == "delete" }).Strings()).To(ConsistOf(
			"delete rolebindings "+dropped+"/baseline-edit", "delete limitranges "+kept+"/baseline"))
	})

	It("refuses a namespace that it did not create, unless told to adopt it", func() {
		name := planApp(nil).Namespace
		project, _ := provisioningProject(`[{name: ` + name + `}]`)
		project.awaitReadiness("False", "Namespace "+name, "adopt: true")
		Expect(requests().Writes().Real().Workloads().Strings()).To(BeEmpty())

		project.Patch(`spec: {namespaces: [{name: ` + name + `, adopt: true}], baseline: {quota: {pods: many}}}`)
		project.awaitReadiness("False", "ResourceQuota", "spec.baseline.quota")
		Expect(objectOf("RoleBinding", name, "baseline-edit").Exists()).To(BeFalse())
		project.Patch(`spec: {baseline: {quota: {pods: 1}}}`)
		project.awaitReadiness(provisioned)
		Expect(level(name)()).To(Equal("restricted"))
	})

	It("lends its rights to nobody", func() {
		name := unique("tenant")
		project, sync := provisioningProject(`[{name: ` + name + `}]`)
		project.awaitReadiness(provisioned)
		since, borrowed := manager.Proxy.Record(), project.key.Name+":baseline"

		app := &testApp{Name: unique("app"), Namespace: name, Repo: newRepo(files{"a.yaml": `{apiVersion: v1, kind: ResourceQuota, metadata: {name: more}}`})}
		app.Create(inProject(project.key.Name)).Await(BeFailing("namespaceResourceBlacklist[0]"))
		app.Edit(inProject(borrowed))
		app.Await(BeFailing("NotPermitted", borrowed))

		source, render, own := handWrittenChain(name, borrowed, app)
		for _, link := range []object{source, render, own} {
			link.awaitReadiness("NotPermitted", "objects in namespace "+name)
		}
		second := create(harness.Namespace, ownKind("Sync", unique("sync"), fmt.Sprintf(
			`{project: %q, renderRef: {name: %s}, destination: {name: in-cluster}, syncPolicy: {automated: {}}}`, borrowed, sync.key.Name)))
		second.awaitReadiness("NotPermitted", "only the Sync that Hawser generates")
		second.Patch(`spec: {project: default}`)
		second.awaitReadiness("NotPermitted", "rendered for project "+borrowed)

		sync.Patch(`spec: {deletionPolicy: Foreground, suspend: true}`)
		Eventually(sync.Field("spec")).Should(And(HaveKeyWithValue("deletionPolicy", "Orphan"), Not(HaveKey("suspend"))))
		Expect(since().Writes().Real().Workloads().Strings()).To(BeEmpty())
	})
})
