package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
	"github.com/hawser-cd/hawser/test/harness/forge"
	"github.com/hawser-cd/hawser/test/harness/gitea"
)

func repositoryWithPulls(numbers ...int) forge.Repository {
	repository := forge.Repository{Name: "shop", Branches: []string{forge.DefaultBranch}}
	for _, number := range numbers {
		repository.Pulls = append(repository.Pulls, forge.Pull{Number: number, Branch: fmt.Sprint("fix-", number)})
	}
	return repository
}

func failWith(code int) forge.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		w.WriteHeader(code)
		return true
	}
}

// byGenerator names the Applications of repositories after them, and those of pull requests after their numbers.
func byGenerator(set *testSet, scm, pulls string) string {
	return fmt.Sprintf(`
generators:
  - scmProvider: {%s, values: {id: "{{repository}}-{{branchNormalized}}"}}
  - pullRequest: {%s, values: {id: "{{number}}"}}
%s`, scm, pulls, namedAfter(set, "{{values.id}}"))
}

var _ = Describe("The generators of a Git host", func() {
	for _, host := range []forge.Host{forge.GitHub, forge.GitLab, forge.BitbucketCloud, forge.BitbucketServer, forge.AzureDevOps} {
		It("read all the pages of "+host.Name+", and delete nothing while it fails", func() {
			empty := []forge.Repository{{Name: "new"}, {Name: "newer"}}
			server := host.Start(append(empty, repositoryWithPulls(1, 2, 3))...)
			DeferCleanup(server.Close)
			secret := tokenSecret(server.Token, server.URL).key.Name
			set := planSet(foldersOf("app"))
			set.Create(undeployed, byGenerator(set, host.SCMProvider(server.URL, secret, false), host.PullRequest(server.URL, secret)))
			Eventually(set.Elements).Should(ConsistOf("shop-main", "1", "2", "3"))

			server.Intercept(failWith(http.StatusTooManyRequests))
			set.Annotate(v1alpha1.ApplicationSetRefreshAnnotation, "true")
			set.Await(BeFailingSet("generators[0].scmProvider", "429"))
			Expect(set.Elements()).To(HaveLen(4))

			server.Set(repositoryWithPulls(1, 2, 3, 4))
			server.Intercept(nil)
			Eventually(set.Elements).Should(ConsistOf("shop-main", "1", "2", "3", "4"))
		})
	}

	It("send a token to no other server than its own, and show it nowhere", func() {
		server, decoy := forge.GitHub.Start(repositoryWithPulls(1)), forge.GitHub.Start()
		DeferCleanup(server.Close)
		DeferCleanup(decoy.Close)
		secret := tokenSecret(server.Token, server.URL).key.Name
		pullsAt := func(api string) string {
			return "generators: [{pullRequest: {" + forge.GitHub.PullRequest(api, secret) + "}}]"
		}
		set := planSet(foldersOf("app"))
		set.Create(undeployed, namedAfter(set, "{{number}}"), pullsAt(server.URL))
		Eventually(set.Elements).Should(ConsistOf("1"))

		By("refreshing on a pull request event")
		server.Set(repositoryWithPulls(2))
		const event = `{"repository": {"full_name": "acme/shop"}}`
		Expect(statusOf(http.DefaultClient, http.MethodPost, manager.WebhookURL(), event, "X-GitHub-Event: pull_request")).To(Equal(http.StatusOK))
		Eventually(set.Elements).Should(ConsistOf("2"))

		set.Edit(pullsAt(decoy.URL))
		set.Await(BeFailingSet("is not sent"))
		Expect(decoy.Requests()).To(BeEmpty())
		expectNoLeak(server.Token)
	})

	It("read a real Gitea, and follow its own signed webhook", func() {
		server := startGitea()
		call := func(method, path string, question map[string]any, answer any) {
			GinkgoHelper()
			Expect(server.Call(ctx, method, path, question, answer)).To(Succeed())
		}
		const repository = "/repos/acme/shop"
		commit := func(path string, more map[string]any) {
			GinkgoHelper()
			more["content"] = base64.StdEncoding.EncodeToString([]byte(path))
			call(http.MethodPost, repository+"/contents/"+path, more, nil)
		}
		propose := func(branch string) {
			GinkgoHelper()
			commit(branch+".txt", map[string]any{"new_branch": branch})
			call(http.MethodPost, repository+"/pulls", map[string]any{"title": branch, "head": branch, "base": "main"}, nil)
		}
		call(http.MethodPost, "/orgs", map[string]any{"username": "acme"}, nil)
		call(http.MethodPost, "/orgs/acme/repos", map[string]any{"name": "blank", "private": true}, nil)
		for _, name := range []string{"notes", "shop"} {
			call(http.MethodPost, "/orgs/acme/repos", map[string]any{"name": name, "private": true, "auto_init": true, "default_branch": "main"}, nil)
		}
		commit("deploy/app.yaml", map[string]any{})
		propose("fix/one")
		var token struct{ SHA1 string }
		call(http.MethodPost, "/users/"+gitea.User+"/tokens", map[string]any{"name": "sets", "scopes": []string{"read:organization", "read:repository", "read:issue"}}, &token)

		secret := tokenSecret(token.SHA1, server.URL).key.Name
		set := planSet(foldersOf("app"))
		set.Create(undeployed, byGenerator(set,
			forge.Gitea.SCMProvider(server.URL, secret, true)+", cloneProtocol: https, filters: [{pathsExist: [deploy, deploy/app.yaml], pathsDoNotExist: [fix/two.txt]}]",
			forge.Gitea.PullRequest(server.URL, secret)))
		Eventually(set.Elements).Should(ConsistOf("shop-main", "shop-fix-one", "1"))

		create(harness.Namespace, "{apiVersion: v1, kind: Secret, metadata: {name: hawser-secret}, stringData: {webhook.gogs.secret: shared-with-gitea}}")
		call(http.MethodPost, repository+"/hooks", map[string]any{"type": "gitea", "active": true, "events": []string{"pull_request"},
			"config": map[string]string{"url": manager.WebhookURL(), "content_type": "json", "secret": "shared-with-gitea"}}, nil)
		propose("fix/two")
		call(http.MethodPatch, repository+"/pulls/1", map[string]any{"state": "closed"}, nil)
		Eventually(set.Elements).Should(ConsistOf("shop-main", "shop-fix-one", "2"))
	})
})

var _ = Describe("The generator plugin", func() {
	It("is asked again after its interval, and deletes nothing while it fails", func() {
		server := forge.Plugin.Start(forge.Repository{Name: "a"})
		DeferCleanup(server.Close)
		set := planSet(foldersOf("app"))
		create(harness.Namespace, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {baseUrl: %q, token: "$%s:token"}}`,
			set.Name, server.URL, tokenSecret(server.Token, server.URL).key.Name))
		set.Create(undeployed, namedAfter(set, "{{name}}-{{given.region}}"),
			"generators: [{plugin: {requeueAfterSeconds: 1, input: {parameters: {region: eu}}, configMapRef: {name: "+set.Name+"}}}]")
		Eventually(set.Elements).Should(ConsistOf("a-eu"))

		server.Intercept(failWith(http.StatusBadGateway))
		set.Await(BeFailingSet("generators[0].plugin", "502"))
		Expect(set.Elements()).To(ConsistOf("a-eu"))
		server.Set(forge.Repository{Name: "a"}, forge.Repository{Name: "b"})
		server.Intercept(nil)
		Eventually(set.Elements).Should(ConsistOf("a-eu", "b-eu"))
	})
})
