//! What is known of words before any memory has been read.

use std::sync::LazyLock;

use foldhash::HashMap;

/// Never indexed.
const STOP_WORDS: &str = "\
    a about above after again against all also am an and any are as at be because been before \
    being below between both but by can cannot could did do does doing done down during each few \
    for from further had has have having he her here hers herself him himself his how i if in into \
    is it its itself just me might more most must my myself no nor not now of off on once only or \
    other our ours out over own same shall she should so some such than that the their theirs them \
    themselves then there these they this those through to too under until up us very was we were \
    what when where which while who whom whose why will with would you your yours yourself s t d \
    ll m re ve don didn doesn isn wasn aren weren haven hasn hadn wouldn couldn shouldn";

/// Forms that no suffix rule leads back to their word.
const IRREGULAR_FORMS: &str = "\
    ate:eat became:become began:begin begun:begin bought:buy broke:break broken:break \
    brought:bring built:build came:come caught:catch children:child chose:choose chosen:choose \
    drawn:draw drew:draw driven:drive drove:drive eaten:eat fed:feed fell:fall felt:feel flew:fly \
    forgot:forget forgotten:forget found:find froze:freeze frozen:freeze gave:give given:give \
    gone:go got:get gotten:get grew:grow grown:grow heard:hear held:hold hid:hide hidden:hide \
    hung:hang kept:keep knew:know known:know led:lead lost:lose made:make meant:mean men:man \
    met:meet paid:pay people:person ran:run said:say sang:sing sat:sit saw:see seen:see sent:send \
    shot:shoot shown:show slept:sleep sold:sell spent:spend spoke:speak stood:stand taken:take \
    taught:teach thought:think threw:throw thrown:throw told:tell took:take understood:understand \
    went:go women:woman won:win wore:wear written:write wrote:write";

const FILLER: &str = "\
    across almost although around either however maybe perhaps quite rather since though unless whether \
    actually ahead already always another anything appreciate ask back better carry continue else \
    even ever everything feel fine finish first get give go good great happen hello help hey hi \
    hmm idea keep kind know last later leave let like little look lot make many mean mind \
    much need never next nothing ok okay one perfect please put really right say second see seem \
    something sorry sound start still stop sure take tell thank thing think today tomorrow try two \
    three understand use wait want way well without work yeah yes yesterday yet";

const FILLER_UNSPACED: &str = "\
    주세요 해주세요 해줘 줘 합니다 습니다 입니다 니까 감사 고마워 고맙 계속해 진행해 다시 \
    좋아요 좋습 네 어떻게 무엇 뭐야 뭐였지 알려줘 알려주 보여줘 보여주 이것 그것 이거 그거 \
    그리고 에서 으로 하는 하고 해서 했어 했습 있는 있어 있습 있나요 인가요 谢谢 继续 好的 \
    什么 怎么 如何 为什么 我们 可以 这个 那个 一下 一个 帮我 请帮 请继 是什 是多少 已经 没有 \
    需要 然后 再试 方法 場合 今日";

const COMMON: &str = "\
    add app application apply argument array avoid block branch break bug build bump call case \
    change changelog check class clean clear close code command comment commit compile condition \
    config configuration constant contain convert copy correct create current data debug default \
    define delete dependency describe description detail diff different directory disable doc \
    document documentation drop edit empty enable end ensure error example exist expect explain \
    extract fail failure feature field file find fix folder follow format full function generate \
    git handle helper implement import improve include increase info input install instead issue \
    item level library line lint list load local log logic long loop main merge message method \
    miss module move name new number object open option output package page parameter part pass \
    patch path place point possible print problem process program project provide public pull push \
    read readme reason rebase reduce refactor release remove rename replace repo repository \
    request require resolve response result return revert review run save script separate server \
    set setting short show simple simplify single small source split statement status step string \
    summary support switch system tag task test text time tool type undo unit unused update user \
    value variable verify version warning whole write wrong";

const COMMON_UNSPACED: &str = "\
    테스트를 실행해 파일을 코드를 커밋해 수정해 추가해 삭제해 함수를 오류 에러 빌드 변경 확인해 \
    测试 运行 文件 代码 提交 修改 修复 添加 删除 函数 错误 检查 行测 テスト 実行 ファイル \
    コード コミット 修正 追加 削除 関数 エラー ビルド 変更 確認";

/// How much a term says about what a text is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rarity {
    /// Keeps a conversation going. It helps to rank, but is no reason to inject.
    Filler,
    /// Turns up in any programming task, however rare it is in a young store.
    Common,
    Specific,
}

/// The word to stem in place of the lower-case `word`, or `None` for a stop word.
pub(super) fn base_form(word: &str) -> Option<&str> {
    static FORMS: LazyLock<HashMap<&str, Option<&str>>> = LazyLock::new(|| {
        let irregular = IRREGULAR_FORMS
            .split(' ')
            .filter_map(|pair| pair.split_once(':'));
        let stop_words = STOP_WORDS.split(' ').map(|word| (word, None));
        stop_words
            .chain(irregular.map(|(form, base)| (form, Some(base))))
            .collect()
    });
    FORMS.get(word).copied().unwrap_or(Some(word))
}

pub(super) fn listed_rarity(hash: i64) -> Rarity {
    static LISTED: LazyLock<HashMap<i64, Rarity>> = LazyLock::new(|| {
        let mut listed = HashMap::default();
        let lists = [
            ([COMMON, COMMON_UNSPACED], Rarity::Common),
            ([FILLER, FILLER_UNSPACED], Rarity::Filler),
        ];
        for (texts, rarity) in lists {
            for text in texts {
                super::for_each_term(text, |term| {
                    listed.insert(term.hash(), rarity);
                });
            }
        }
        listed
    });
    LISTED.get(&hash).copied().unwrap_or(Rarity::Specific)
}
