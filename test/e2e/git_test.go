package e2e

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
	"github.com/hawser-cd/hawser/test/harness/gitserver"
)

var _ = Describe("A Git source", func() {
	version := func(value string) files { return files{"db.yaml": configMap("db", value)} }

	It("is a branch, a tag, a commit or HEAD", func() {
		repo := newRepo(version("first"))
		tagged := must(repo.Commit(version("tagged")))
		Expect(repo.AnnotatedTag("v1", tagged)).To(Succeed())
		pinned := must(repo.Commit(version("pinned")))
		head := must(repo.Commit(version("head")))
		branch := must(repo.Apply(gitserver.Change{Branch: "release/next", Files: version("branch")}))

		app := planApp(repo).Create()
		for _, c := range []struct{ revision, commit, value string }{
			{"release/next", branch, "branch"}, {"v1", tagged, "tagged"}, {pinned, pinned, "pinned"}, {"HEAD", head, "head"},
		} {
			app.Edit(atRevision(c.revision))
			app.Await(BeAt(c.commit), BeSettled())
			Expect(app.Value("db")()).To(Equal(c.value))
		}
	})

	It("is looked at again on the refresh annotation", func() {
		app := deployApp(version("1"))
		commit := must(app.Repo.Commit(version("2")))
		Consistently(app.Value("db")).Should(Equal("1"))
		app.Refresh()
		Expect(app.Get()).To(BeAt(commit))
		Eventually(app.Value("db")).Should(Equal("2"))
	})

	It("is polled", func() {
		useSettings(map[string]string{"timeout.reconciliation": "1s", "timeout.reconciliation.jitter": "0"})
		app := deployApp(version("1"))
		must(app.Repo.Commit(version("2")))
		Eventually(app.Value("db")).Should(Equal("2"))

		By("writing nothing for a poll that finds nothing")
		since, listings := awaitRest(), app.Repo.Counts().Listings
		Eventually(app.Repo.Counts).Should(HaveField("Listings", BeNumerically(">=", listings+2)))
		Expect(since().Writes()).To(BeEmpty())
	})

	It("is woken by a push event for its own repository alone", func() {
		app, other := deployApp(version("1")), deployApp(version("1"))
		before := other.Repo.Counts()
		app.Deploy(version("2"))
		Expect(other.Repo.Counts()).To(Equal(before))
		Expect(statusOf(http.DefaultClient, http.MethodPost, manager.WebhookURL(), "{", "X-GitHub-Event: push")).To(Equal(http.StatusBadRequest))
	})

	It("is woken over HTTPS, given a certificate", func() {
		app := deployApp(version("1"))
		certificates, trusting := selfSigned()
		Expect(manager.Stop()).To(Succeed())
		secure := must(cluster.StartManager(ctx, harness.ManagerOptions{Installed: true, Args: []string{"--http-cert-path=" + certificates}}))
		defer secure.Kill()

		Eventually(app.Repo.Counts).Should(HaveField("Fetches", 2))
		must(app.Repo.Commit(version("2")))
		event := string(harness.PushEvent(app.Repo.URL(), gitserver.DefaultBranch))
		Expect(statusOf(trusting, http.MethodPost, "https://"+secure.Addresses.HTTP+"/api/webhook", event,
			"X-GitHub-Event: push", "Content-Type: application/json")).To(BeNumerically("<", 300))
		Eventually(app.Value("db")).Should(Equal("2"))
	})

	It("is shared by Applications of one project and revision, and goes after the last of them", func() {
		useSettings(map[string]string{"source.deleteUnusedAfter": "1s"})
		repo := newRepo(version("1"))
		first, second, pinned := planApp(repo).Create(), planApp(repo).Create(), planApp(repo).Create(atRevision(must(repo.Git("rev-parse", "HEAD"))))
		shared, apart := first.Source(), pinned.Source()
		Expect(second.Source()).To(Equal(shared))
		Expect(apart).NotTo(Equal(shared))
		Expect(shared.Get().GetLabels()).To(HaveKeyWithValue(v1alpha1.GeneratedLabel, "true"))
		uid := shared.UID()

		first.Delete()
		pinned.Delete()
		Eventually(apart.Exists).Should(BeFalse())
		second.Deploy(version("2"))
		Expect(shared.UID()).To(Equal(uid))

		second.Delete()
		Eventually(shared.Exists).Should(BeFalse())
	})
})
