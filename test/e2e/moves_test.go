package e2e

import (
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
	"github.com/hawser-cd/hawser/test/harness/gitserver"
)

// childManifest returns an automated, cascading Application for a parent to deploy.
func childManifest(child *testApp, path string, annotations ...string) string {
	return "apiVersion: hawser.dev/v1alpha1\nkind: Application\n" + metadata(child.Name, annotations) + fmt.Sprintf(`  namespace: %s
  finalizers: [%s]
spec:
  source: {repoURL: %q, path: %q}
  destination: {name: in-cluster, namespace: %s}
  syncPolicy: {automated: {prune: true, selfHeal: true}}
`, harness.Namespace, v1alpha1.ResourcesFinalizer, child.Repo.URL(), path, child.Namespace)
}

// planChild names an Application that a parent is going to create in the destination of another.
func (a *testApp) planChild() *testApp {
	child := &testApp{Name: unique("child"), Namespace: a.Namespace, Repo: a.Repo}
	DeferCleanup(child.discard)
	return child
}

// overlayOf returns a kustomization whose only resource is the default branch of a repository.
func overlayOf(base *gitserver.Repo) string {
	return kustomization(fmt.Sprintf(`"%s?ref=%s"`, base.URL(), gitserver.DefaultBranch))
}

// takeDown makes the Git server answer 503 for one repository.
func takeDown(repo *gitserver.Repo) {
	prefix := strings.TrimPrefix(repo.URL(), git.URL()) + "/"
	git.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		down := strings.HasPrefix(r.URL.Path, prefix)
		if down {
			http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
		}
		return down
	})
}

var _ = Describe("An object that moves", func() {
	web := deployment("web", "web:1")
	beHeldFor := func(holder string) OmegaMatcher { return HaveCondition(v1alpha1.ConditionDeletionHeld, "web", holder) }
	expectOwner := func(owner *testApp) {
		GinkgoHelper()
		Eventually(owner.Object("Deployment", "web").Field("metadata", "annotations", v1alpha1.OwnerAnnotation)).Should(ContainSubstring("/" + owner.Name + ":"))
		Expect(deletions()).NotTo(ContainElement("web"))
	}

	It("is held in a manual sync while the Application that it went to is broken by an earlier commit", func() {
		from := newApp(files{
			"from/a.yaml": configMap("a", "1"), "from/web.yaml": web,
			"to/b.yaml": configMap("b", "1"), "to/kustomization.yaml": kustomization("b.yaml"),
		}, atPath("from"), manual)
		to := from.sibling("to")
		to.Await(BeSettled())
		from.Sync(v1alpha1.SyncOperation{})

		from.Push(files{"base/web.yaml": web, "base/kustomization.yaml": kustomization("web.yaml"), "to/kustomization.yaml": kustomization("b.yaml", "../bsae")}, "from/web.yaml")
		to.Await(BeFailing("bsae"))
		from.Await(BeAt(from.Push(files{"README.md": "unrelated"})))
		from.Sync(v1alpha1.SyncOperation{Prune: true})
		Expect(deletions()).To(BeEmpty())
		from.Await(beHeldFor(to.Name))

		from.Push(files{"to/kustomization.yaml": kustomization("b.yaml", "../base")})
		expectOwner(to)
	})

	It("is held when it moves to an Application that has long been broken", func() {
		from := deployApp(files{"from/a.yaml": configMap("a", "1"), "from/web.yaml": web, "to/b.yaml": "kind: ["}, atPath("from"))
		to := from.sibling("to")
		to.Await(BeFailing("b.yaml"))
		from.Deploy(files{"from/a.yaml": configMap("a", "2")})

		from.Push(files{"to/web.yaml": web}, "from/web.yaml")
		from.Await(beHeldFor(to.Name))
		from.Push(files{"to/b.yaml": configMap("b", "1")})
		expectOwner(to)
	})

	Context("to another repository", func() {
		var from, to *testApp
		BeforeEach(func() {
			from = deployApp(files{"a.yaml": configMap("a", "1"), "web.yaml": web})
			to = (&testApp{Name: unique("app"), Namespace: from.Namespace, Repo: newRepo(files{"b.yaml": configMap("b", "1")})}).Create()
			to.Await(BeSettled())
			must(to.Repo.Commit(files{"web.yaml": web}))
		})

		It("is handed over although that repository has not been polled", func() {
			from.Deploy(nil, "web.yaml")
			expectOwner(to)
		})

		It("is held while that repository cannot be fetched", func() {
			takeDown(to.Repo)
			from.Push(nil, "web.yaml")
			from.Await(beHeldFor(to.Name))
			git.Intercept(nil)
			expectOwner(to)
		})
	})

	It("is handed over although an earlier prune for the same manifests has polled the other repository", func() {
		from := deployApp(files{"a.yaml": configMap("a", "1"), "web.yaml": web})
		to := (&testApp{Name: unique("app"), Namespace: from.Namespace, Repo: newRepo(files{"b.yaml": configMap("b", "1")})}).Create()
		to.Await(BeSettled())
		from.Deploy(nil, "web.yaml")
		from.Deploy(files{"web.yaml": web})
		uid := from.Object("Deployment", "web").UID()

		must(to.Repo.Commit(files{"web.yaml": web}))
		from.Deploy(nil, "web.yaml")
		Expect(from.Object("Deployment", "web").UID()).To(Equal(uid))
	})

	It("is handed over when it moves into a remote base that has not been polled", func() {
		base := newRepo(files{"kustomization.yaml": kustomization("b.yaml"), "b.yaml": configMap("b", "1")})
		from := deployApp(files{"from/a.yaml": configMap("a", "1"), "from/web.yaml": web, "to/kustomization.yaml": overlayOf(base)}, atPath("from"))
		to := from.sibling("to")
		to.Await(BeSettled())

		must(base.Commit(files{"kustomization.yaml": kustomization("b.yaml", "web.yaml"), "web.yaml": web}))
		from.Deploy(nil, "from/web.yaml")
		expectOwner(to)
	})

	It("is held for a set that takes the namespace from its generator, until that exists and works", func() {
		set := planSet(files{"from/a.yaml": configMap("a", "1"), "from/web.yaml": web})
		manifest := func(project string) files {
			return files{"parent/set.yaml": set.Manifest(
				fmt.Sprintf("generators: [{list: {elements: [{name: to, place: %s}]}}]", set.Name),
				fmt.Sprintf("template: {spec: {project: %s, destination: {namespace: '{{place}}'}}}", project))}
		}
		from := set.App("from").Create(atPath("from"))
		from.Await(BeAt(from.Push(manifest("typo"))), BeSettled())
		parent := from.sibling("parent", manual)
		parent.Await(HaveSync(v1alpha1.OutOfSync))

		from.Push(files{"to/web.yaml": web}, "from/web.yaml")
		from.Await(beHeldFor(set.key.String()))
		parent.StartSync(v1alpha1.SyncOperation{})
		from.Await(beHeldFor("ApplicationSet " + set.key.String()))

		parent.Await(BeAt(from.Push(manifest("default"))))
		parent.StartSync(v1alpha1.SyncOperation{})
		expectOwner(set.App("to"))
	})

	It("is the only object that is held for a child which does not exist yet", func() {
		from := deployApp(files{"from/a.yaml": configMap("a", "1"), "from/old.yaml": configMap("old", "1"), "from/web.yaml": web, "late/b.yaml": configMap("b", "1")}, atPath("from"))
		late := from.planChild()
		withTypo := strings.Replace(childManifest(late, "late"), "syncPolicy", "syncPolcy", 1)
		from.Push(files{"parent/late.yaml": withTypo})
		from.sibling("parent", withoutRetry).Await(BeFailing("syncPolcy"))

		from.Push(files{"late/web.yaml": web}, "from/old.yaml", "from/web.yaml")
		from.Await(beHeldFor(late.Name))
		Eventually(deletions).Should(Equal([]string{"old"}))

		from.Push(files{"parent/late.yaml": childManifest(late, "late")})
		expectOwner(late)
	})

	It("survives when its parent renames its Application and gets the path wrong", func() {
		place := planApp(newRepo(files{"web/web.yaml": web}))
		old, renamed := place.planChild(), place.planChild()
		place.Push(files{"parent/child.yaml": childManifest(old, "web")})
		place.Create(atPath("parent"))
		old.Await(BeSettled())

		place.Push(files{"parent/child.yaml": childManifest(renamed, "wbe")})
		renamed.Await(BeFailing("wbe"))
		place.Push(files{"README.md": "unrelated"})
		// The parent's prune is held if the new child has failed by then, and otherwise the old child's cascade is.
		Eventually(func() []*v1alpha1.Application { return []*v1alpha1.Application{place.Get(), old.Get()} }).
			Should(ContainElement(HaveCondition(v1alpha1.ConditionDeletionHeld, renamed.Name)))

		place.Push(files{"parent/child.yaml": childManifest(renamed, "web")})
		expectOwner(renamed)
		Eventually(old.Link("Application").Exists).Should(BeFalse())
	})

	It("survives when its set renames its Application and the new one does not render", func() {
		set := planSet(files{"old/web.yaml": web}).Create(listOf("old"))
		set.Settle("old")
		set.App("old").Push(files{"new/web.yaml": web + "  broken: ["})
		set.Edit(listOf("new"))
		set.Await(HaveSetCondition(v1alpha1.ConditionDeletionHeld, metav1.ConditionTrue, set.Name+"-old"))
		set.App("old").Link("Application").UID()

		set.App("new").Push(files{"new/web.yaml": web})
		expectOwner(set.App("new"))
		Eventually(set.Elements).Should(ConsistOf("new"))
	})

	It("survives when its set renames its Application to a folder that has no manifests", func() {
		set := planSet(files{"old/web.yaml": web, "new/manifests/web.yaml": web}).Create(listOf("old"))
		set.Settle("old")
		set.Edit(listOf("new"))
		set.App("old").Await(beHeldFor(set.App("new").Name))

		set.App("new").Push(files{"new/web.yaml": web}, "new/manifests/web.yaml")
		expectOwner(set.App("new"))
		Eventually(set.Elements).Should(ConsistOf("new"))
	})
})

var _ = Describe("A prune", func() {
	It("is not held by a broken tenant of the same branch whose project forbids the object", func() {
		app := deployApp(files{
			"ours/a.yaml": configMap("a", "1"), "ours/old.yaml": configMap("old", "1"),
			"theirs/b.yaml": configMap("b", "1"), "theirs/kustomization.yaml": kustomization("b.yaml"),
		}, atPath("ours"))
		tenant := planApp(app.Repo)
		project := newProject("{sourceRepos: ['*'], destinations: [{server: '*', namespace: " + tenant.Namespace + "}]}")
		tenant.Create(atPath("theirs"), inProject(project)).Await(BeSettled())
		app.Push(files{"theirs/b.yaml": "kind: ["})
		tenant.Await(BeFailing("b.yaml"))

		app.Deploy(nil, "ours/old.yaml")
		Expect(deletions()).To(Equal([]string{"old"}))
	})
})

var _ = Describe("The loss of ten workloads", func() {
	var set *testSet
	var names []string
	BeforeEach(func() {
		names = nil
		content := files{"base/kustomization.yaml": kustomization("config.yaml", "web.yaml"), "base/config.yaml": configMap("config", "1"), "base/web.yaml": deployment("web", "web:1")}
		for i := range 10 {
			names = append(names, fmt.Sprint("s", i))
			content[names[i]+"/kustomization.yaml"] = kustomization("../base") + "namePrefix: " + names[i] + "-\n"
		}
		set = planSet(content).Create(listOf(names...))
		set.Settle(names...)
	})

	It("by one commit is held in every Application, until each is approved or the commit is reverted", func() {
		set.App("s0").Push(files{"base/kustomization.yaml": kustomization("config.yaml")})
		for _, name := range names {
			set.App(name).Await(HaveCondition(v1alpha1.ConditionDeletionHeld, name+"-web", "workloads"))
		}
		Expect(deletions()).To(BeEmpty())

		set.App("s0").approveDeletions()
		Eventually(deletions).Should(Equal([]string{"s0-web"}))
		commit := set.App("s0").Push(files{"base/kustomization.yaml": kustomization("config.yaml", "web.yaml")})
		for _, name := range names {
			set.App(name).Await(BeAt(commit), BeSettled())
		}
		Expect(deletions()).To(Equal([]string{"s0-web"}))
	})

	It("by one change of a larger set is held in every cascade", func() {
		spare := make([]string, len(names))
		for i, name := range names {
			spare[i] = "spare-" + name
		}
		set.App("s0").Push(foldersOf(spare...))
		set.Edit(listOf(append(spare, names...)...))
		set.Settle(spare...)

		set.Edit(listOf(spare...))
		for _, name := range names {
			set.App(name).Await(HaveCondition(v1alpha1.ConditionDeletionHeld, name+"-web", "workloads"))
		}
		Expect(deletions()).To(BeEmpty())
	})
})

var _ = Describe("A small ApplicationSet that generates nothing", func() {
	It("keeps its Applications until a person approves", func() {
		set := planSet(foldersOf("a", "b")).Create(listOf("a", "b"))
		set.Settle("a", "b")
		set.Edit(listOf())
		set.Await(HaveSetCondition(v1alpha1.ConditionDeletionHeld, metav1.ConditionTrue, set.Name+"-a", "generates no"))
		Expect(set.Elements()).To(ConsistOf("a", "b"))
	})
})
