
  @NAME@:
    name: Review by @NAME@
    needs: plan
    if: fromJSON(needs.plan.outputs.due).@NAME@
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.due).@NAME@ }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Keep the secrets here and allow it only on the default branch: any branch can read a repository's.
    environment: countersign
    permissions:
      contents: read # the change and its evidence
    steps:
@COUNTERSIGN@
        with:
          mode: prepare
      - name: Install @NAME@
        run: @INSTALL@
      - name: Review
        env:
          BRANCH: ${{ matrix.branch }}
          HEAD: ${{ matrix.head }}
          BASE: ${{ matrix.base }}
          @SECRET@: ${{ secrets.@SECRET@ }}
          COUNTERSIGN_SIGNING_KEY: ${{ secrets.@KEY_SECRET@ }}
        run: >-
          countersign record --head="$HEAD" --base="$BASE" --reviewer @NAME@
          --untrusted --if-due --vote --output "$RUNNER_TEMP/records" -- "$BRANCH"
      # The record of a review that failed says why, so it is attached as well.
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: countersign-@NAME@-${{ matrix.number }}-${{ github.run_attempt }}
          path: ${{ runner.temp }}/records
          if-no-files-found: ignore
          retention-days: 1
