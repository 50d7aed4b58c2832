# Shows what a pull request changed. It reads committed results: no GPU and no training.
name: Results

on: pull_request

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    outputs:
      stale: ${{ steps.changes.outputs.stale }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: pip install --constraint constraints.txt --extra-index-url https://download.pytorch.org/whl/cpu .
      - name: Fetch the corpus, which the intervals need
        continue-on-error: true
        run: dvc repro prepare
      - name: Compare with the base branch
        id: changes
        env:
          BASE: origin/${{ github.base_ref }}
        run: |
          # HEAD, not the working tree, where the step above has brought some stages up to date.
          ambistory changes HEAD --base "$BASE" --json > "$RUNNER_TEMP/changes.json"
          jq -r .markdown "$RUNNER_TEMP/changes.json" | tee "$RUNNER_TEMP/changes.md" >> "$GITHUB_STEP_SUMMARY"
          echo "stale=$(jq -c .stale "$RUNNER_TEMP/changes.json")" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v7
        with:
          name: report
          path: |
            reports/index.html
            reports/changes.html
      - name: Comment
        # A fork's token cannot write; there the comparison is in the job's summary.
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        # Found by its marker, since other workflows comment under the same name.
        run: |
          marker='<!-- ambistory changes -->'
          echo "$marker" | cat - "$RUNNER_TEMP/changes.md" > "$RUNNER_TEMP/comment.md"
          comments="repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments"
          own=$(gh api --paginate "$comments" | jq -rs --arg marker "$marker" \
            'add | map(select(.user.login == "github-actions[bot]" and (.body | startswith($marker)))) | last | .url // ""')
          gh api --silent --method "$([ -n "$own" ] && echo PATCH || echo POST)" "${own:-$comments}" -F "body=@$RUNNER_TEMP/comment.md"

  results-are-current:
    needs: compare
    if: always() # a skipped check would count as a pass
    runs-on: ubuntu-latest
    steps:
      - env:
          STALE: ${{ needs.compare.outputs.stale || 'unknown, since the comparison failed' }}
        run: |
          echo "Results that this pull request made stale: $STALE"
          test "$STALE" = "[]"
