package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
)

// numbered returns a file for each of some ConfigMaps, and the paths of those files.
func numbered(prefix string, count int) (files, []string) {
	content, paths := files{}, make([]string, count)
	for i := range paths {
		paths[i] = fmt.Sprint(prefix, i, ".yaml")
		content[paths[i]] = configMap(fmt.Sprint(prefix, i), "1")
	}
	return content, paths
}

func deletions() []string { return namesOf(requests(), "delete") }

var _ = Describe("The deletion guard", func() {
	It("holds 6 of 10 while the rest applies, and an approval releases only the list it saw", func() {
		ten, paths := numbered("old", 10)
		app := deployApp(ten)
		app.Link("Application").Annotate(v1alpha1.DeletionApprovedAnnotation, "2099-01-01T00:00:00Z")
		added, _ := numbered("new", 10)
		added["store.yaml"] = volumeClaim("store")
		app.Push(added, paths[:6]...)
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "6 deletions", "old5", "deletion-approved"), HaveOperation(v1alpha1.OperationSucceeded))
		Eventually(app.Value("new9")).Should(Equal("1"))
		restartManager()
		app.Refresh()
		Expect(deletions()).To(BeEmpty())
		Expect(app.resource("old0")().RequiresDeletionConfirmation).To(BeTrue())

		app.approveDeletions()
		app.Await(HaveSync(v1alpha1.Synced), Not(HaveCondition(v1alpha1.ConditionDeletionHeld)))
		Expect(deletions()).To(HaveLen(6))

		app.Push(nil, "store.yaml")
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "store", "data would go"))
		Expect(deletions()).To(HaveLen(6))
	})

	It("counts from before the objects that replaced them, in a later prune too", func() {
		ten, paths := numbered("old", 10)
		app := deployApp(ten, withoutPrune)
		added, _ := numbered("new", 10)
		app.Await(BeAt(app.Push(added, paths...)), HaveCondition(v1alpha1.ConditionReady))
		app.Sync(v1alpha1.SyncOperation{Prune: true})
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "10 deletions"))
		Expect(deletions()).To(BeEmpty())
	})

	It("keeps a Namespace while another Application has a kept object in it", func() {
		home := unique("home")
		owner := deployApp(files{"home.yaml": namespace(home), "a.yaml": configMap("a", "1")})
		tenant := deployApp(files{"a.yaml": configMap("a", "1"), "kept.yaml": placedIn(home, configMap("kept", "1", "helm.sh/resource-policy=keep"))})
		tenant.Await(BeAt(tenant.Push(nil, "kept.yaml")))
		owner.Push(nil, "home.yaml")
		Eventually(owner.resource(home)).Should(HaveField("Message", "kept: it holds objects of "+harness.Namespace+"/"+tenant.Name))
		objectOf("ConfigMap", home, "kept").Delete()
		Eventually(deletions).Should(Equal([]string{home}))
	})

	It("lets 5 of 10 go, and lifts a hold when the commit is reverted", func() {
		ten, paths := numbered("c", 10)
		app := deployApp(ten)
		app.Push(nil, paths[:7]...)
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld))
		app.Deploy(ten)
		app.Await(Not(HaveCondition(v1alpha1.ConditionDeletionHeld)))
		app.Deploy(nil, paths[:5]...)
		Expect(deletions()).To(HaveLen(5))
	})

	It("holds an empty result, unless allowEmpty is set", func() {
		app := deployApp(files{"a.yaml": configMap("a", "1"), "README.md": ""})
		app.Push(nil, "a.yaml")
		app.Await(HaveCondition(v1alpha1.ConditionSyncError, "allowEmpty"))
		Expect(deletions()).To(BeEmpty())
		app.Edit(withSpec("syncPolicy: {automated: {allowEmpty: true}}"))
		Eventually(app.Value("a")).Should(BeNil())
	})

	It("goes on holding when automation is turned off", func() {
		app := deployApp(files{"a.yaml": configMap("a", "1"), "README.md": ""})
		app.Push(nil, "a.yaml")
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld))
		app.Edit(manual)
		app.Refresh()
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld))
		Expect(deletions()).To(BeEmpty())
	})

	It("covers a Sync with no Application that a controller deleted", func() {
		ten, _ := numbered("c", 10)
		app := planApp(newRepo(ten))
		_, _, sync := handWrittenChain(harness.Namespace, v1alpha1.DefaultProject, app)
		Eventually(sync.Field("status", "sync")).Should(BeEquivalentTo(v1alpha1.Synced))
		sync.Patch(`{metadata: {annotations: {hawser.dev/deleted-by: parent}}, spec: {deletionPolicy: Background}}`)
		sync.Delete()
		Eventually(sync.Field("status", "heldDeletions", "count")).Should(BeEquivalentTo(10))
		Expect(deletions()).To(BeEmpty())
	})

	It("holds a Namespace with volumes and a CRD with objects, but not empty ones", func() {
		full, empty, used, unused := unique("full"), unique("empty"), toyGroup(), toyGroup()
		app := deployApp(files{"a.yaml": configMap("a", "1"), "gone.yaml": documents(namespace(full), namespace(empty), toyCRD(used), toyCRD(unused))})
		create(full, volumeClaim("store"))
		apply(app.Namespace, toy(used, "ball"))
		app.Push(nil, "gone.yaml")
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "2 deletions", full, used))
		Eventually(deletions).Should(ConsistOf(empty, "toys."+unused))
	})

	It("keeps a Namespace that still holds wanted objects", func() {
		home := unique("home")
		app := deployApp(files{"home.yaml": namespace(home), "a.yaml": placedIn(home, configMap("a", "1"))})
		app.Push(nil, "home.yaml")
		Eventually(app.resource(home)).Should(HaveField("Message", HavePrefix("kept: it holds objects")))
		Expect(deletions()).To(BeEmpty())
	})

	It("follows the project's limits", func() {
		project := newProject(`{sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}], guards: {prune: {mode: Never}}}`)
		ten, paths := numbered("c", 10)
		app := deployApp(ten, inProject(project))
		app.Push(nil, paths[1:]...)
		Eventually(app.resource("c1")).Should(HaveField("Message", ContainSubstring("Never")))
		objectOf("AppProject", harness.Namespace, project).Patch(`spec: {guards: {prune: {mode: Unguarded}}}`)
		Eventually(deletions).Should(HaveLen(9))
	})

	It("rebuilds a lost inventory from the marks, and prunes what it found only on approval", func() {
		app := deployApp(files{"a.yaml": configMap("a", "1"), "web.yaml": deployment("web", "web:1"), "hook.yaml": configMap("hook", "1", "hook=PreSync")}, withoutPrune)
		app.Await(BeAt(app.Push(nil, "web.yaml")))
		restartManager(func() {
			app.Link("Sync").discard()
			app.Edit(withSpec("syncPolicy: {automated: {prune: true}}"))
		}, emptyCache)
		since := manager.Proxy.Record()
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "web", "did not apply it"))
		Expect(since().Workloads().Writes().Real()).To(BeEmpty())
		app.approveDeletions()
		Eventually(deletions).Should(Equal([]string{"web"}))
	})

	It("does not take a namesake with a copied mark for the object that it applied", func() {
		app := deployApp(files{"a.yaml": configMap("a", "1"), "b.yaml": configMap("b", "1"), "c.yaml": configMap("c", "1")}, withoutPrune)
		app.Push(nil, "b.yaml", "c.yaml")
		app.Await(HaveSync(v1alpha1.OutOfSync))
		restartManager(func() {
			twin := app.Object("ConfigMap", "b").Get()
			app.Object("ConfigMap", "b").Delete()
			twin.SetResourceVersion("")
			Expect(cluster.Client.Create(ctx, twin)).To(Succeed())
			app.Object("ConfigMap", "c").Delete()
			create(app.Namespace, configMap("c", "theirs"))
		})
		app.Sync(v1alpha1.SyncOperation{Prune: true})
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "1 deletion held"))
		Expect(deletions()).To(BeEmpty())
	})

	It("never prunes Hawser's own install", func() {
		own := "apiVersion: v1\nkind: ServiceAccount\n" + metadata(unique("own"), nil) + "  labels: {app.kubernetes.io/name: hawser}\n"
		app := deployApp(files{"a.yaml": configMap("a", "1"), "own.yaml": placedIn(harness.Namespace, own)}, cascading)
		app.Push(nil, "own.yaml")
		app.Await(HaveField("Status.Resources", ContainElement(HaveField("Message", ContainSubstring("Hawser's own install")))))
		app.Delete()
		Expect(requests().Where(func(r harness.Request) bool { return r.Verb == "delete" && r.Resource == "serviceaccounts" })).To(BeEmpty())
	})
})

var _ = Describe("A protected object", func() {
	DescribeTable("outlasts a prune, and is reported as kept",
		func(annotation string, options ...string) {
			app := deployApp(files{"a.yaml": configMap("a", "1"), "b.yaml": configMap("b", "1", annotation)}, syncOptions(options...))
			app.Push(nil, "b.yaml")
			Eventually(app.resource("b")).Should(HaveField("Message", HavePrefix("kept")))
			app.Sync(v1alpha1.SyncOperation{Prune: true})
			app.Await(HaveSync(v1alpha1.OutOfSync), HaveCondition(v1alpha1.ConditionReady))
			Expect(deletions()).To(BeEmpty())
		},
		Entry("by its own option", "sync-options=Prune=false"), Entry("by the Application's", "sync-wave=0", "Prune=false"),
	)

	It("with Helm's keep annotation outlasts a prune and a cascade", func() {
		app := newApp(files{"a.yaml": configMap("a", "1"), "store.yaml": volumeClaim("store", "helm.sh/resource-policy=keep")}, cascading)
		app.Await(HaveSync(v1alpha1.Synced))
		app.Push(nil, "store.yaml")
		Eventually(app.resource("store")).Should(HaveField("Message", ContainSubstring("resource-policy: keep")))
		app.Delete()
		Expect(deletions()).To(Equal([]string{"a"}))
		Expect(app.Object("PersistentVolumeClaim", "store").Get().GetAnnotations()).NotTo(HaveKey(v1alpha1.OwnerAnnotation))
	})

	It("with Prune=confirm goes on approval, after a manual sync too", func() {
		app := deployApp(files{"a.yaml": configMap("a", "1"), "b.yaml": configMap("b", "1", "sync-options=Prune=confirm")})
		app.Edit(manual)
		app.Push(nil, "b.yaml")
		Expect(app.Sync(v1alpha1.SyncOperation{Prune: true}).SyncResult.Resources).To(ContainElement(HaveField("Status", v1alpha1.ResultPruneSkipped)))
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "needs confirmation"))
		Expect(deletions()).To(BeEmpty())
		app.approveDeletions()
		Eventually(app.Value("b")).Should(BeNil())
	})

	It("with Delete=false outlasts a cascade, and with Delete=confirm holds the waves below", func() {
		app := deployApp(files{"all.yaml": documents(
			configMap("kept", "1", "sync-options=Delete=false"), configMap("asked", "1", "sync-options=Delete=confirm"), configMap("base", "1", "sync-wave=-1"),
		)}, cascading)
		app.Link("Application").Delete()
		app.Await(BeFailing("DeletionHeld", "asked"))
		Expect(deletions()).To(BeEmpty())
		app.approveDeletions()
		Eventually(app.Link("Application").Exists).Should(BeFalse())
		Expect(deletions()).To(Equal([]string{"asked", "base"}))
	})
})

var _ = Describe("A cascade", func() {
	It("runs its hooks after a change of project", func() {
		project := newProject(anywhere)
		app := deployApp(files{"all.yaml": documents(configMap("before", "1", "hook=PreDelete"), configMap("web", "1"))}, cascading)
		app.Edit(inProject(project))
		app.Await(BeSettled())
		app.Delete()
		Expect([]any{app.Value("before")(), app.Value("web")()}).To(Equal([]any{"1", nil}))
	})

	It("in the background ends though its own Source is refused, or another Sync's fence is stale", func() {
		project := newProject(anywhere)
		app := deployApp(files{"one/a.yaml": configMap("a", "1"), "two/b.yaml": configMap("b", "1")}, atPath("one"), inProject(project),
			func(a *v1alpha1.Application) { a.Finalizers = []string{v1alpha1.ResourcesFinalizer + "/background"} })
		other := app.sibling("two")
		create(harness.Namespace, fmt.Sprintf(`{apiVersion: hawser.dev/v1alpha1, kind: Sync, metadata: {name: %s},
			spec: {renderRef: {name: %s, specHash: stale}, destination: {name: in-cluster, namespace: default}}}`, unique("bare"), other.Name))
		other.Await(BeSettled())
		objectOf("AppProject", harness.Namespace, project).Patch(`spec: {sourceRepos: []}`)
		app.Await(BeFailing("NotPermitted"))
		other.Deploy(files{"two/c.yaml": configMap("c", "2")}, "two/b.yaml")
		app.Delete()
		Expect(deletions()).To(Equal([]string{"b", "a"}))
	})

	It("does not happen while Hawser is being uninstalled", func() {
		own := startCluster(harness.Options{APIOnly: true})
		must(own.StartManager(ctx, harness.ManagerOptions{Direct: true}))
		app := &testApp{Name: "shop", Namespace: "default", Repo: newRepo(files{"root/a.yaml": configMap("a", "1")})}
		run := func(input string, args ...string) string { return must(own.Kubectl(ctx, input, args...)) }
		run(app.manifest("root", automatedPolicy), "apply", "--filename", "-")
		run("", "wait", "--for=condition=Ready", "application/shop", "--namespace", harness.Namespace, "--timeout=60s")
		run("", "delete", "--kustomize", harness.Root("config", "crd"), "--timeout=60s")
		Expect(run("", "get", "configmap/a", "--namespace", "default", "--output", "jsonpath={.data.value}{.metadata.deletionTimestamp}")).To(Equal("1"))
	})
})
