package e2e

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/test/harness"
)

func renders() float64 {
	GinkgoHelper()
	return must(manager.Metrics(ctx)).Sum("hawser_renders_total")
}

// mostReports bounds how often an untouched Application is told of commits, each of which was pushed at one
// of the times and live at the next. Three within 4 s are a run, so on a slow machine there may be none.
func mostReports(times []time.Time) int {
	commits := len(times) - 1
	// A report waits for 10 s at most, and one more may be late for its own commit.
	most := commits + 1 + int(times[commits].Sub(times[0])/(10*time.Second))
	for i := 2; i+2 <= commits; i++ {
		if times[i+2].Sub(times[i-2]) < 4*time.Second {
			most-- // The run was on from this commit until the next.
		}
	}
	return most
}

var _ = Describe("Work follows change", func() {
	It("among 20 Applications of one repository", func() {
		content := files{}
		for i := range 20 {
			content[fmt.Sprintf("%d/kustomization.yaml", i)] = kustomization("db.yaml", "web.yaml")
			content[fmt.Sprintf("%d/db.yaml", i)] = configMap("db", "1")
			content[fmt.Sprintf("%d/web.yaml", i)] = deployment("web", "web:1")
		}
		repo := newRepo(content)
		apps := make([]*testApp, 20)
		for i := range apps {
			apps[i] = planApp(repo).Create(atPath(fmt.Sprint(i)))
		}
		awaitAll := func(commit string) {
			GinkgoHelper()
			for _, app := range apps {
				app.Await(BeAt(commit), BeSettled())
			}
		}
		awaitAll(must(repo.Git("rev-parse", "HEAD")))

		By("asking for nothing and logging nothing while idle")
		rendered, since, logged := renders(), awaitRest(), managerLog()
		Consistently(func() []string {
			return since().Where(func(r harness.Request) bool { return r.Verb != "watch" }).Strings()
		}, "3s").Should(BeEmpty())
		Expect(managerLog()).To(Equal(logged))

		By("spending one fetch, render, dry run and apply on a commit to one file")
		fetched, changed := repo.Counts().Fetches, apps[7]
		commit := changed.Push(files{"7/db.yaml": configMap("db", "2")})
		awaitAll(commit)
		awaitRest()
		Expect(repo.Counts().Fetches - fetched).To(Equal(1))
		Expect(renders() - rendered).To(Equal(1.0))
		applied := "apply configmaps " + changed.Namespace + "/db"
		Expect(since().Writes().Workloads().Strings()).To(HaveExactElements(applied+" (dry run)", applied))
		writesTo := func(app *testApp) []string {
			return since().Writes().Where(func(r harness.Request) bool { return r.Name == app.Name }).Strings()
		}
		for _, app := range apps {
			if app != changed {
				Expect(writesTo(app)).To(ConsistOf(HavePrefix("update renders/status"), HavePrefix("update applications/status")))
			}
		}

		By("telling the untouched of fewer commits than a run has")
		since = manager.Proxy.Record()
		const run = 10
		times := []time.Time{time.Now()}
		for i := range run {
			commit = changed.Push(files{"7/db.yaml": configMap("db", fmt.Sprint(run+i))})
			Eventually(changed.Value("db")).Should(Equal(fmt.Sprint(run + i)))
			times = append(times, time.Now())
		}
		awaitAll(commit)
		Expect(len(writesTo(apps[0]))).To(BeNumerically("<=", 2*mostReports(times)), "with commits at %v", times)

		By("writing to no workload after a restart on an empty cache")
		since = manager.Proxy.Record()
		restartManager(emptyCache)
		Eventually(renders).Should(BeNumerically(">=", len(apps)))
		awaitRest()
		awaitAll(commit)
		Expect(since().Writes().Real().Workloads().Strings()).To(BeEmpty())

		By("still watching them")
		changed.Object("ConfigMap", "db").Patch(`data: {value: edited}`)
		Eventually(changed.Value("db")).Should(Equal(fmt.Sprint(2*run - 1)))
	})
})
